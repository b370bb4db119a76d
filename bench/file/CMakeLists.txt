add_executable(bench_file blocks.c)
target_link_libraries(bench_file PRIVATE plait::plait)
