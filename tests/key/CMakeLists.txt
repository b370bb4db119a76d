add_executable(split_driver split_driver.c)
add_executable(failure_driver failure_driver.c)
set_target_properties(split_driver failure_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(split_driver PRIVATE plait::plait)
target_link_libraries(failure_driver PRIVATE plait::plait plait_faults_linked PkgConfig::DEFLATE)
target_include_directories(failure_driver PRIVATE ../support)

# It is preloaded, so it must not bring a sanitizer's runtime along.
add_library(plait_garble MODULE garble.c)
target_compile_options(plait_garble PRIVATE -fno-sanitize=all)
target_link_options(plait_garble PRIVATE -fno-sanitize=all)
target_link_libraries(plait_garble PRIVATE ${CMAKE_DL_LIBS})

plait_add_c_test(overlaps SOURCES overlaps.c RANKS 3)
target_include_directories(test_overlaps PRIVATE ../file)
target_link_libraries(test_overlaps PRIVATE file_test_support)

foreach(topic key_add key_check key_split sonata_index append in_place in_place_random read_back)
  plait_add_pytest(${topic} test_${topic}.py)
endforeach()
plait_add_pytest(in_place_slow test_in_place_slow.py LABELS slow)
