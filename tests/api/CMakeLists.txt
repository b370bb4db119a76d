plait_add_pytest(api test_api.py)
list(JOIN MPI_C_INCLUDE_DIRS ":" mpi_includes)
set_property(TEST api APPEND PROPERTY ENVIRONMENT PLAIT_MPI_INCLUDES=${mpi_includes})
plait_add_pytest(api_spellings test_spellings.py)

# CI builds this against installed copies; here it is built as by a project that includes plait's source.
add_executable(consumer consumer/consumer.c)
set_target_properties(consumer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(consumer PRIVATE plait::plait)
