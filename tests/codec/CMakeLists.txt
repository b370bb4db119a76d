plait_add_c_test(codec SOURCES test_codec.c RANKS 1)
plait_add_c_test(codec_small_inflate SOURCES test_small_inflate.c RANKS 1)
plait_add_c_test(codec_framing SOURCES test_framing.c RANKS 1)
