plait_add_pytest(api test_api.py)
list(JOIN MPI_C_INCLUDE_DIRS ":" mpi_includes)
set_property(TEST api APPEND PROPERTY ENVIRONMENT PLAIT_MPI_INCLUDES=${mpi_includes})
