plait_add_pytest(cli test_cli.py)
plait_add_pytest(cli_input_list test_input_list.py)
plait_add_pytest(cli_launch test_launch.py)
plait_add_pytest(cli_printing test_printing.py)

# Preloaded, so it must not bring a sanitizer's runtime along.
add_library(plait_mpi_spy MODULE mpi_spy.c)
target_link_libraries(plait_mpi_spy PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
target_compile_options(plait_mpi_spy PRIVATE -fno-sanitize=all)
target_link_options(plait_mpi_spy PRIVATE -fno-sanitize=all)
