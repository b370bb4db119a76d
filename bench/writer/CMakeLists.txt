add_executable(bench_writer main.c with_plait.c)
target_link_libraries(bench_writer PRIVATE plait m)

if(parallel_hdf5)
  add_executable(bench_writer_hdf5 main.c with_hdf5.c)
  target_link_libraries(bench_writer_hdf5 PRIVATE ${parallel_hdf5} MPI::MPI_C m)
endif()
