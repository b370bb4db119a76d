# What every command-line program shares; see cli.h.
file(GLOB frame_sources CONFIGURE_DEPENDS frame/*.c)
add_library(plait_cli STATIC ${frame_sources})
target_include_directories(plait_cli PUBLIC .)
target_link_libraries(plait_cli PUBLIC plait::plait PkgConfig::JANSSON m)

file(GLOB command_sources CONFIGURE_DEPENDS *.c)
add_executable(plait_program ${command_sources})
set_target_properties(plait_program PROPERTIES OUTPUT_NAME plait)
target_link_libraries(plait_program PRIVATE plait_cli)
