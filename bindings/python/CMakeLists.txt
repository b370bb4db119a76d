# The Python package. Its one shared object holds all of plait, so a wheel needs no libplait beside it.
set(package ${PROJECT_BINARY_DIR}/python/plait)
add_library(plait_python MODULE shim.c ${PROJECT_SOURCE_DIR}/src/cli/frame/interrupt.c)
target_include_directories(plait_python PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/frame)
target_link_libraries(plait_python PRIVATE plait_objects)
target_link_options(plait_python PRIVATE LINKER:--as-needed LINKER:-Bsymbolic)
set_target_properties(plait_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS plait_python LIBRARY DESTINATION plait COMPONENT python EXCLUDE_FROM_ALL)

# With these links, PYTHONPATH=build/python works without installing.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/plait plait/*.py plait/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/plait/${module} ${package}/${module} SYMBOLIC)
endforeach()
