add_executable(example_exchange exchange.c)
target_link_libraries(example_exchange PRIVATE plait::plait)
