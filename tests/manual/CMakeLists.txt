if(NOT PLAIT_BUILD_EXAMPLES)
  return()
endif()
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT extracted DEPENDS ${pages} ../support/manual.py
                   COMMAND ${PLAIT_TEST_PYTHON} -B ${PROJECT_SOURCE_DIR}/tests/support/manual.py .
                   COMMAND ${CMAKE_COMMAND} -E touch extracted)
add_executable(manual_c_blocks c_blocks.c)
set_property(SOURCE c_blocks.c PROPERTY OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/extracted)
set_target_properties(manual_c_blocks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_include_directories(manual_c_blocks SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(manual_c_blocks PRIVATE plait_test_support plait::plait)

plait_add_pytest(manual_code test_manual_code.py)
plait_add_pytest(manual_commands test_manual_commands.py)
