plait_add_c_test(codec SOURCES test_codec.c RANKS 1)
