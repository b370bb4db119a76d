# Installs the library, its headers, the CMake package and plait.pc, all of which work from any prefix.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# plait_install_programs(FOLDER TARGET...): installs programs that find the library relative to themselves.
function(plait_install_programs folder)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE full_folder)
  file(RELATIVE_PATH to_library ${full_folder} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_property(TARGET ${ARGN} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${to_library})
  install(TARGETS ${ARGN} RUNTIME DESTINATION ${folder})
endfunction()

# What is installed keeps using the MPI and HDF5 that it was built with, wherever they are.
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
  set_target_properties(plait PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

install(TARGETS plait EXPORT plait INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs/ TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/plait)
write_basic_package_version_file(plait-config-version.cmake COMPATIBILITY SameMajorVersion)
configure_file(cmake/plait-config.cmake.in plait-config.cmake @ONLY)
install(EXPORT plait NAMESPACE plait:: FILE plait-targets.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/plait-config.cmake ${PROJECT_BINARY_DIR}/plait-config-version.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE pc_mpi_cflags)
list(JOIN pc_mpi_cflags " " pc_mpi_cflags)
list(JOIN MPI_C_LIBRARIES " " pc_mpi_libs)
configure_file(cmake/plait.pc.in plait.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/plait.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
