add_library(plait_test_support STATIC mpi_test.c)
target_include_directories(plait_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(plait_test_support PUBLIC MPI::MPI_C PkgConfig::CMOCKA)
