#!/bin/bash
# boot.sh FOLDER SCRIPT [ARGUMENT...]: runs SCRIPT on Linux's own NFS client and server, as if on several hosts.
#
# An emulated guest with no network card sees this machine's files read-only, serves /srv to itself over loopback, and
# mounts it several times, each with a cache of its own. /srv starts as a copy of FOLDER, and is copied back at the end.
# guest.sh says what SCRIPT can use. The guest's kernel and server are kept in PLAIT_NFS_CACHE.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=packaging/debian.sh
source "$here/../../packaging/debian.sh"
cache=${PLAIT_NFS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/plait-nfs}
modules=(virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci netfs fscache 9pnet 9pnet_virtio 9p
    sunrpc grace lockd nfs_acl auth_rpcgss nfsd nfs dns_resolver nfsv3 nfsv4)

download() {
    local kernel
    kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends/ {print $2}') &&
        apt-get -qq download busybox-static nfs-kernel-server nfs-common rpcbind libnfsidmap1 libwrap0 "$kernel"
}

# Unpacked, not installed, so that no service and no kernel is set up on this machine.
unpack() (
    rm -rf "$cache/root" "$cache/packages"
    mkdir -p "$cache"/{root,packages}
    cd "$cache/packages"
    download || { apt_get update && download; }
    for package in *.deb; do dpkg -x "$package" ../root; done
    rm -r "$cache/packages"
    touch "$cache/unpacked"
)

# The first program loads the modules, and hands over to guest.sh on this machine's files.
make_initrd() (
    mkdir -p "$scratch"/initrd/{bin,host,modules}
    cd "$scratch/initrd"
    for module in "${modules[@]}"; do find "$cache/root" -name "$module.ko" -exec cp {} modules \;; done
    cp "$cache/root/bin/busybox" bin
    cat >init <<END
#!/bin/busybox sh
for module in ${modules[*]}; do /bin/busybox insmod /modules/\$module.ko; done
/bin/busybox mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 host /host
exec /bin/busybox switch_root /host /bin/bash '$scratch/start'
END
    chmod +x init
    find . | bin/busybox cpio -o -H newc >../initrd.cpio 2>/dev/null
)

need qemu-system-x86 libtirpc3 libxml2 libsqlite3-0
[[ -f $cache/unpacked ]] || unpack
scratch=$(mktemp -d /tmp/plait-nfs.XXXXXX)
trap 'rm -r "$scratch"' EXIT
make_initrd
printf '%q ' source "$here/guest.sh" "$cache/root" "$(realpath "$2")" "${@:3}" >"$scratch/start"
timeout --foreground 1500 qemu-system-x86_64 -accel tcg -cpu Nehalem -m 1200 -nic none -display none -vga none \
    -serial stdio -no-reboot -kernel "$cache"/root/boot/vmlinuz-* -initrd "$scratch/initrd.cpio" \
    -append "console=ttyS0 quiet panic=-1 mitigations=off" \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
    -virtfs local,path="$1",mount_tag=folder,security_model=none </dev/null | sed -u 's/\r$//'
