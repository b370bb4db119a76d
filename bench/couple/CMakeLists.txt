add_executable(bench_couple bench_couple.c)
target_link_libraries(bench_couple PRIVATE plait)
