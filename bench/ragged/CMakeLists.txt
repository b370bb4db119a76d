foreach(program read write)
  add_executable(bench_ragged_${program} ${program}.c)
  target_link_libraries(bench_ragged_${program} PRIVATE plait)
endforeach()
