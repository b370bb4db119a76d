# shellcheck shell=bash
# The Debian packages that plait needs, and a way to install those that are missing. Sourced by ./run and .ci/run.

# shellcheck disable=SC2034
{
    build_packages=(gcc libc6-dev cmake ninja-build pkg-config python3 libopenmpi-dev openmpi-bin libhdf5-dev
        libdeflate-dev libisal-dev libzstd-dev liblz4-dev libblosc-dev liblzf-dev libjansson-dev libcmocka-dev
        libblas-dev)
    demo_packages=(python3-h5py python3-numpy)
    test_packages=("${demo_packages[@]}" g++ gfortran binutils python3-pytest python3-mpi4py python3-netcdf4 hdf5-tools
        netcdf-bin nco iproute2)
    java_packages=(default-jdk-headless)
    bench_packages=("${demo_packages[@]}" python3-netcdf4 time libhdf5-openmpi-dev libtrilinos-zoltan-dev
        libopenblas-dev)
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 -o DPkg::Use-Pty=0 \
        "$@" </dev/null >&2
}

# need PACKAGE...: inside a conda environment, and on other systems, the user provides the dependencies.
need() {
    if [[ -n ${CONDA_PREFIX:-} ]] || ! command -v apt-get >/dev/null; then
        return
    fi
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    echo "Installing missing packages: ${missing[*]}" >&2
    if ! { apt_get update && apt_get install -y --no-install-recommends "${missing[@]}"; }; then
        echo "Could not install them. Ask an administrator, or use conda: see docs/installing.md" >&2
        return 1
    fi
}
