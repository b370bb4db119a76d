# An interpreter that was built without the sanitizers cannot load a library that was built with them.
if(PLAIT_SANITIZE)
  return()
endif()
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_flags)
list(JOIN mpi_flags "\n" mpi_flags)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/compiler.txt "${CMAKE_C_COMPILER}\n${mpi_flags}")

plait_add_pytest(python_declarations test_python_declarations.py)
plait_add_pytest(python_package test_python_package.py)
