# How a folder under tests/ declares its tests. Each has a timeout; the label `slow` keeps one out of `./run test`.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_program(PLAIT_TEST_PYTHON python3 HINTS $ENV{CONDA_PREFIX}/bin /usr/bin REQUIRED DOC "A Python with pytest and h5py")

# Open MPI removes its scratch folder when that is empty, which can fail a launch that is just starting.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/mpi/kept)

set(PLAIT_TEST_ENVIRONMENT
    OMPI_MCA_orte_top_session_dir=${PROJECT_BINARY_DIR}/mpi
    PLAIT_BUILD=${PROJECT_BINARY_DIR}
    PLAIT_MPIEXEC=${MPIEXEC_EXECUTABLE}
    ${PLAIT_SANITIZER_ENVIRONMENT}
    PYTHONDONTWRITEBYTECODE=1
    UCX_DEBUG_SIGNO=0 # else UCX takes SIGHUP for itself
    OMPI_ALLOW_RUN_AS_ROOT=1
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1
    OMPI_MCA_hwloc_base_binding_policy=none
    OMPI_MCA_odls_base_sigkill_timeout=0
    OMPI_MCA_btl=self,vader
    OMPI_MCA_pml=ob1)

# plait_add_c_test(NAME SOURCES file... RANKS count... [LABELS label...]): a cmocka program, run on each rank count.
function(plait_add_c_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;RANKS;LABELS")
  add_executable(test_${name} ${arg_SOURCES})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(test_${name} PRIVATE plait_objects plait_test_support)
  foreach(ranks IN LISTS arg_RANKS)
    add_test(NAME ${name}.${ranks} COMMAND ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:test_${name}>)
    set_tests_properties(${name}.${ranks} PROPERTIES TIMEOUT 300 LABELS "${arg_LABELS}"
                         ENVIRONMENT "${PLAIT_TEST_ENVIRONMENT}")
  endforeach()
endfunction()

# plait_add_pytest(NAME FILE [LABELS label...])
function(plait_add_pytest name file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "LABELS")
  add_test(NAME ${name} COMMAND ${PLAIT_TEST_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77 LABELS "${arg_LABELS}"
                       ENVIRONMENT "${PLAIT_TEST_ENVIRONMENT}")
endfunction()
