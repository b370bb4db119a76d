foreach(topic agreeing differing corners keyed formats sound options safety verify proof inputs warnings random
        crossed_chunks memory axes dimensions new_dimension offset_tiles ocean_tiles coordinate_tiles random_cuts)
  plait_add_pytest(concat_${topic} test_concat_${topic}.py)
endforeach()
plait_add_pytest(extract test_extract.py)
plait_add_pytest(concat_large test_concat_large.py LABELS slow)
plait_add_c_test(concat_unreadable SOURCES unreadable_inputs.c RANKS 1 3)
plait_add_c_test(concat_placing_options SOURCES placing_options.c RANKS 1 3)
