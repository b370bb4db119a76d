add_executable(bench_scan scan.c)
target_link_libraries(bench_scan PRIVATE plait_objects)
