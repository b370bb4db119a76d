add_executable(example_couple flame.c)
target_link_libraries(example_couple PRIVATE plait m)
