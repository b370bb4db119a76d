add_executable(bench_empty empty.c)
target_link_libraries(bench_empty PRIVATE MPI::MPI_C)
