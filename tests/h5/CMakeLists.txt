add_executable(h5_survey survey.c)
set_target_properties(h5_survey PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(h5_survey PRIVATE plait_objects PkgConfig::JANSSON)
target_link_options(h5_survey PRIVATE LINKER:--wrap=pl_h5_place_open)

plait_add_pytest(h5_input test_h5_input.py)
