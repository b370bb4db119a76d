add_executable(bench_ragged_reads read.c)
target_link_libraries(bench_ragged_reads PRIVATE plait)
