# A project of its own that uses an installed plait.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES C)

find_package(plait 1.0 REQUIRED)
add_executable(consumer consumer.c)
target_link_libraries(consumer PRIVATE plait::plait)
