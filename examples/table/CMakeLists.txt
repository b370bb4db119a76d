add_executable(example_table table.c)
target_link_libraries(example_table PRIVATE plait::plait)

add_executable(example_sonata sonata.c)
target_link_libraries(example_sonata PRIVATE plait::plait)
