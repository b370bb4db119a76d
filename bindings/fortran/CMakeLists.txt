# Static, so that libplait.so and its package need no Fortran run-time library.
add_library(plait_fortran STATIC plait.f90 plait_blocks.f90 plait_channels.f90 plait_core.f90 plait_files.f90
            plait_forests.f90 plait_partitions.f90 plait_plans.f90 plait_support.f90 plait_tables.f90 plait_writers.f90)
add_library(plait::fortran ALIAS plait_fortran)
set(modules ${PROJECT_BINARY_DIR}/fortran-modules)
set_target_properties(plait_fortran PROPERTIES EXPORT_NAME fortran Fortran_MODULE_DIRECTORY ${modules}
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(plait_fortran PUBLIC $<BUILD_INTERFACE:${modules}>)
target_link_libraries(plait_fortran PUBLIC plait::plait $<BUILD_INTERFACE:MPI::MPI_Fortran>)
target_compile_options(plait_fortran PRIVATE $<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2018 -Wall -Wextra>)
# gfortran 12 warns falsely about the length of a text that a bind(c) procedure takes.
set_source_files_properties(plait_channels.f90 PROPERTIES COMPILE_OPTIONS
                            $<$<Fortran_COMPILER_ID:GNU>:-Wno-uninitialized>)

install(TARGETS plait_fortran EXPORT plait INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/plait/fortran)
install(DIRECTORY ${modules}/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/plait/fortran)
