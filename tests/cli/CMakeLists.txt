plait_add_pytest(cli test_cli.py)
plait_add_pytest(cli_input_list test_input_list.py)
plait_add_pytest(cli_launch test_launch.py)

# Preloaded, so it must not bring a sanitizer's runtime along.
add_library(plait_mpi_spy MODULE mpi_spy.c)
target_include_directories(plait_mpi_spy PRIVATE $<TARGET_PROPERTY:MPI::MPI_C,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(plait_mpi_spy PRIVATE -fno-sanitize=all)
target_link_options(plait_mpi_spy PRIVATE -fno-sanitize=all)
