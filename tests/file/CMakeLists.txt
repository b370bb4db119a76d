plait_add_c_test(file_output SOURCES output.c support.c RANKS 1 3)
plait_add_c_test(file_arrays SOURCES arrays.c support.c RANKS 1 4)
