plait_add_c_test(lime SOURCES test_lime.c grid.c RANKS 1 3 4)
plait_add_c_test(lime_fuzz SOURCES test_lime_fuzz.c RANKS 1)
plait_add_c_test(lime_faults SOURCES test_lime_faults.c grid.c RANKS 3)
target_link_libraries(test_lime_faults PRIVATE plait_faults_linked)

add_executable(lime_sample lime_sample.c)
set_target_properties(lime_sample PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(lime_sample PRIVATE plait::plait)
plait_add_pytest(lime_files test_lime.py)
