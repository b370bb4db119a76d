# What every command-line program shares; see cli.h.
file(GLOB frame_sources CONFIGURE_DEPENDS frame/*.c)
add_library(plait_cli STATIC ${frame_sources})
target_include_directories(plait_cli PUBLIC .)
target_link_libraries(plait_cli PUBLIC plait::plait PkgConfig::JANSSON m)

file(GLOB command_sources CONFIGURE_DEPENDS *.c)
add_executable(plait_program ${command_sources})
set_target_properties(plait_program PROPERTIES OUTPUT_NAME plait)
target_link_libraries(plait_program PRIVATE plait_cli)
plait_install_programs(${CMAKE_INSTALL_BINDIR} plait_program)

# The program writes its own manual page and completion script.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT plait.1 plait.bash DEPENDS plait_program
                     COMMAND plait_program --manual > plait.1
                     COMMAND plait_program --completion > plait.bash)
  add_custom_target(plait_manual ALL DEPENDS plait.1 plait.bash)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/plait.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/plait.bash RENAME plait
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()
