plait_add_c_test(type_hdf5 SOURCES test_hdf5.c RANKS 1)
plait_add_c_test(type_convert SOURCES test_convert.c RANKS 1)
plait_add_c_test(type_define SOURCES test_define.c RANKS 1 3)
