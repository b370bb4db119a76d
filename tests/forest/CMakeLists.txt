plait_add_c_test(forest_model SOURCES model.c RANKS 1 2 3 5)
plait_add_c_test(forest_failures SOURCES failures.c RANKS 3)
target_link_options(test_forest_failures PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)

if(TARGET example_particles)
  plait_add_pytest(forest_particles test_particles.py)
endif()
