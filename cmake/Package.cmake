# The Debian package, made by `cpack` in the build folder. Its library dependencies are read from the binaries.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The plait authors")
set(CPACK_PACKAGE_DESCRIPTION
    "A C library and command that joins HDF5 files in parallel, reads and writes
tables and lattices collectively, exchanges data between ranks, and couples
separate MPI programs.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# The launcher, and the mpi.h that plait's headers include.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "mpi-default-bin, mpi-default-dev")
include(CPack)
