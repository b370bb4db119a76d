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

add_library(filter_plugin MODULE filter_plugin.c)
set_target_properties(filter_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins
                                               C_VISIBILITY_PRESET default)
target_link_libraries(filter_plugin PRIVATE HDF5::HDF5 MPI::MPI_C)

plait_add_c_test(overlaps SOURCES overlaps.c RANKS 3)
target_include_directories(test_overlaps PRIVATE ../file)
target_link_libraries(test_overlaps PRIVATE file_test_support)

foreach(topic key_add key_check key_split sonata_index append append_random append_read_back in_place)
  plait_add_pytest(${topic} test_${topic}.py)
endforeach()
plait_add_pytest(in_place_slow test_in_place_slow.py LABELS slow)
