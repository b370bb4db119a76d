add_executable(bench_sonata main.c with_hdf5.c)
target_link_libraries(bench_sonata PRIVATE plait::plait HDF5::HDF5)

# The collective peer needs a parallel HDF5. Debian's can share a process with its serial one, which plait links.
if(parallel_hdf5 AND (HDF5_IS_PARALLEL OR HDF5_C_LIBRARIES MATCHES "/hdf5/serial/"))
  add_executable(bench_sonata_parallel main.c with_hdf5.c)
  target_link_libraries(bench_sonata_parallel PRIVATE plait::plait ${parallel_hdf5})
endif()
