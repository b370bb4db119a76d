# An interpreter that was built without the sanitizers cannot load a library that was built with them.
if(PLAIT_SANITIZE)
  return()
endif()
list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE mpi_flags)
list(JOIN mpi_flags "\n" mpi_flags)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/compiler.txt "${CMAKE_C_COMPILER}\n${mpi_flags}")

plait_add_pytest(python_declarations test_python_declarations.py)
plait_add_pytest(python_package test_python_package.py)
plait_add_pytest(python_updates test_python_updates.py)

# The system's Python loads the system's copies of these, which may be too old for an HDF5 that brings its own.
list(GET HDF5_INCLUDE_DIRS 0 hdf5_headers)
file(GLOB newer ${hdf5_headers}/../lib/libcrypto.so.3 ${hdf5_headers}/../lib/libstdc++.so.6)
if(newer)
  list(JOIN newer ":" newer)
  set_property(TEST python_declarations python_package python_updates APPEND PROPERTY ENVIRONMENT LD_PRELOAD=${newer})
endif()
