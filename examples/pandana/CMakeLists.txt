add_executable(example_pandana pandana.c)
target_link_libraries(example_pandana PRIVATE plait::plait)
