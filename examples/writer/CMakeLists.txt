add_executable(example_writer writer.c)
target_link_libraries(example_writer PRIVATE plait::plait)
