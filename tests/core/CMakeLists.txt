plait_add_c_test(core_ranks SOURCES ranks.c RANKS 2 5)
plait_add_c_test(core_local SOURCES local.c RANKS 1)
plait_add_c_test(core_node SOURCES node.c RANKS 1 3)
