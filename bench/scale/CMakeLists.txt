add_executable(bench_scale scale.c)
target_link_libraries(bench_scale PRIVATE plait::plait)
