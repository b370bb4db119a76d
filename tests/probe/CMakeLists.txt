plait_add_pytest(probe test_probe.py)
plait_add_c_test(probe_faults SOURCES test_probe_faults.c RANKS 2 LABELS slow)
target_link_libraries(test_probe_faults PRIVATE plait_faults_linked)
