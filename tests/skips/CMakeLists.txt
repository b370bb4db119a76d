plait_add_c_test(skipping SOURCES skipping.c)
plait_add_pytest(skips test_skips.py)
set_property(TEST skips APPEND PROPERTY ENVIRONMENT PLAIT_CTEST=${CMAKE_CTEST_COMMAND})
