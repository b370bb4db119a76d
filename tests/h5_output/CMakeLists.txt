plait_add_c_test(h5_output SOURCES test_h5_output.c RANKS 1)
