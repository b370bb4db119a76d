add_library(file_test_support STATIC support.c scenario.c)
target_include_directories(file_test_support PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(file_test_support PRIVATE plait_test_support)

plait_add_c_test(file_output SOURCES output.c RANKS 2)
plait_add_c_test(file_arrays SOURCES arrays.c RANKS 1 4)
plait_add_c_test(file_api SOURCES api.c RANKS 3)
plait_add_c_test(file_update SOURCES update.c RANKS 3)
plait_add_c_test(file_faults SOURCES faults.c RANKS 3)
plait_add_c_test(file_large SOURCES large.c RANKS 2 LABELS slow)
plait_add_c_test(file_full SOURCES full.c)
foreach(name output arrays api update faults large full)
  target_link_libraries(test_file_${name} PRIVATE file_test_support)
endforeach()
target_link_libraries(test_file_update PRIVATE plait_faults_linked)
target_link_libraries(test_file_faults PRIVATE plait_faults_linked)

# Open MPI has ROMIO beside its own ompio. Other libraries ignore the setting.
foreach(name api arrays faults)
  add_test(NAME file_${name}.romio COMMAND ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:test_file_${name}>)
  set_tests_properties(file_${name}.romio PROPERTIES TIMEOUT 300 ENVIRONMENT "${PLAIT_TEST_ENVIRONMENT};OMPI_MCA_io=^ompio")
endforeach()

add_executable(file_victim victim.c)
set_target_properties(file_victim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(file_victim PRIVATE plait_objects)
plait_add_pytest(file_jobs test_file_jobs.py)
plait_add_pytest(file_jobs.every_step test_file_jobs.py::test_killed_update_is_recovered LABELS slow)
set_property(TEST file_jobs.every_step APPEND PROPERTY ENVIRONMENT PLAIT_TEST_EVERY_STEP=1)

# These sync thousands of times, and need no real disk to see what a failure or a kill leaves.
if(IS_DIRECTORY /dev/shm)
  set_property(TEST file_faults.3 file_faults.romio file_update.3 APPEND PROPERTY ENVIRONMENT TMPDIR=/dev/shm)
endif()
