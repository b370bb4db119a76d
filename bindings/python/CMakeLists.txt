# The Python package. Its shared object and its command each hold all of plait, so a wheel needs no libplait beside it.
set(package ${PROJECT_BINARY_DIR}/python/plait)
add_library(plait_python MODULE shim.c ${PROJECT_SOURCE_DIR}/src/cli/frame/interrupt.c)
target_include_directories(plait_python PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/frame)
target_link_libraries(plait_python PRIVATE plait_objects)
target_link_options(plait_python PRIVATE LINKER:--as-needed LINKER:-Bsymbolic)
set_target_properties(plait_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH_USE_LINK_PATH ON)

add_executable(plait_python_program $<TARGET_OBJECTS:plait_program> $<TARGET_OBJECTS:plait_cli>)
add_dependencies(plait_python_program plait_program)
target_link_libraries(plait_python_program PRIVATE plait_objects PkgConfig::JANSSON)
target_link_options(plait_python_program PRIVATE LINKER:--as-needed)
set_target_properties(plait_python_program PROPERTIES OUTPUT_NAME plait RUNTIME_OUTPUT_DIRECTORY ${package}
                                                      INSTALL_RPATH_USE_LINK_PATH ON)

# With these links, PYTHONPATH=build/python works without installing.
file(GLOB modules CONFIGURE_DEPENDS plait/*.py plait/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

install(TARGETS plait_python plait_python_program DESTINATION plait COMPONENT python EXCLUDE_FROM_ALL)
if(SKBUILD)
  # The script is the program itself, so that no rank has to start Python.
  install(TARGETS plait_python_program DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python EXCLUDE_FROM_ALL)
else()
  install(FILES ${modules} DESTINATION plait COMPONENT python EXCLUDE_FROM_ALL)
endif()
