plait_add_c_test(binding_stages SOURCES stages.c RANKS 1)
