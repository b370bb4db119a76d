add_library(plait_test_support STATIC mpi_test.c case_results.c)
target_include_directories(plait_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(plait_test_support PUBLIC MPI::MPI_C PkgConfig::CMOCKA)

# The fault injector, to preload and to link. The preloaded one must not bring a sanitizer's runtime along.
add_library(plait_faults MODULE faults.c)
target_include_directories(plait_faults PRIVATE $<TARGET_PROPERTY:MPI::MPI_C,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(plait_faults PRIVATE -fno-sanitize=all)
target_link_options(plait_faults PRIVATE -fno-sanitize=all)
target_link_libraries(plait_faults PRIVATE ${CMAKE_DL_LIBS})
add_library(plait_faults_linked OBJECT faults.c)
target_link_libraries(plait_faults_linked PUBLIC MPI::MPI_C ${CMAKE_DL_LIBS})
