if(TARGET plait::fortran)
  add_executable(example_fortran particles.f90)
  target_link_libraries(example_fortran PRIVATE plait::fortran)
endif()
