add_executable(bench_blocks main.c with_plait.c)
target_link_libraries(bench_blocks PRIVATE plait m)

if(parallel_hdf5)
  add_executable(bench_blocks_hdf5 main.c with_hdf5.c)
  target_link_libraries(bench_blocks_hdf5 PRIVATE ${parallel_hdf5} MPI::MPI_C m)
endif()
