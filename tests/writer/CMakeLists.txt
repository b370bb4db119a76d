add_executable(writer_player player.c)
set_target_properties(writer_player PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(writer_player PRIVATE plait)
plait_add_pytest(writer test_writer.py)

plait_add_c_test(writer_faults SOURCES test_faults.c RANKS 2)
target_link_libraries(test_writer_faults PRIVATE plait_faults_linked)

add_executable(writer_stepper stepper.c)
set_target_properties(writer_stepper PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(writer_stepper PRIVATE plait)
plait_add_pytest(writer_reopening test_reopening.py)

plait_add_c_test(writer_reopen_faults SOURCES test_reopen_faults.c RANKS 2)
target_link_libraries(test_writer_reopen_faults PRIVATE plait_faults_linked)
set_property(TEST writer_reopen_faults.2 APPEND PROPERTY ENVIRONMENT
             LSAN_OPTIONS=print_suppressions=0:suppressions=${PROJECT_SOURCE_DIR}/tests/support/hdf5.supp)
