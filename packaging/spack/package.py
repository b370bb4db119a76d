"""A Spack recipe for plait. Untested: it has never been run by Spack. docs/installing.md says how to use it."""

from spack.package import CMakePackage, depends_on, license, variant, version


class Plait(CMakePackage):  # type: ignore[misc]
    """Moves large arrays between MPI ranks, files and programs."""

    license("BSD-3-Clause")

    # Built from a checkout, with `spack dev-build`.
    version("1.1.0")

    variant("isal", default=True, description="Compress with ISA-L as well as libdeflate")
    variant("codecs", default=True, description="Read and write zstd, LZ4, blosc and lzf with no plugin")
    variant("adios2", default=False, description="Couple programs through ADIOS2, and with redev")

    depends_on("c", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("mpi@3.1:")
    depends_on("hdf5@1.10.5:")
    depends_on("libdeflate")
    depends_on("jansson")
    depends_on("isa-l", when="+isal")
    for library in "zstd", "lz4", "c-blosc@1.16:", "liblzf":
        depends_on(library, when="+codecs")
    depends_on("adios2@2.9: +mpi", when="+adios2")

    def cmake_args(self) -> list[str]:
        return [
            self.define_from_variant("PLAIT_WITH_ISAL", "isal"),
            *(self.define_from_variant(f"PLAIT_WITH_{name}", "codecs") for name in ("ZSTD", "LZ4", "BLOSC", "LZF")),
            self.define_from_variant("PLAIT_WITH_ADIOS2", "adios2"),
            self.define("PLAIT_BUILD_JAVA", False),
            self.define("PLAIT_BUILD_TESTS", False),
            self.define("PLAIT_BUILD_EXAMPLES", False),
        ]
