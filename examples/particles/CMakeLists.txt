add_executable(example_particles particles.c)
target_link_libraries(example_particles PRIVATE plait::plait m)
