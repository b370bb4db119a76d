plait_add_c_test(selection SOURCES test_selection.c RANKS 1)
