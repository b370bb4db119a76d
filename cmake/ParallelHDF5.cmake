# Sets `parallel_hdf5` to a library for the benchmarks' peers, if there is one. plait itself needs none.
if(HDF5_IS_PARALLEL)
  set(parallel_hdf5 HDF5::HDF5)
elseif(MPI_C_LIBRARIES MATCHES "openmpi")
  pkg_check_modules(PARALLEL_HDF5 QUIET IMPORTED_TARGET hdf5-openmpi)
  if(PARALLEL_HDF5_FOUND)
    set(parallel_hdf5 PkgConfig::PARALLEL_HDF5)
  endif()
endif()
