add_executable(bench_lime lattice.c)
target_link_libraries(bench_lime PRIVATE plait::plait)

# LEMON is optional: add its prefix to CMAKE_PREFIX_PATH.
find_path(LEMON_INCLUDE_DIR lemon.h PATH_SUFFIXES lemon)
find_library(LEMON_LIBRARY lemon)
if(LEMON_INCLUDE_DIR AND LEMON_LIBRARY)
  target_compile_definitions(bench_lime PRIVATE WITH_LEMON)
  target_include_directories(bench_lime SYSTEM PRIVATE ${LEMON_INCLUDE_DIR})
  target_link_libraries(bench_lime PRIVATE ${LEMON_LIBRARY})
endif()
