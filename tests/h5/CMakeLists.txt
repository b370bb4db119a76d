add_executable(h5_survey survey.c)
target_link_libraries(h5_survey PRIVATE plait_objects PkgConfig::JANSSON)
target_link_options(h5_survey PRIVATE LINKER:--wrap=pl_h5_place_open)

add_executable(h5_damage damage.c)
target_link_libraries(h5_damage PRIVATE plait_objects plait_test_support)
target_link_options(h5_damage PRIVATE LINKER:--wrap=pl_h5_fetch,--wrap=pl_h5_checksum_holds)

add_executable(h5_failures failures.c)
target_link_libraries(h5_failures PRIVATE plait_objects plait_test_support)
target_link_options(h5_failures PRIVATE LINKER:--wrap=pl_inputs_read,--wrap=malloc,--wrap=calloc,--wrap=realloc)

set_target_properties(h5_survey h5_damage h5_failures
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
plait_add_pytest(h5_input test_h5_input.py)
