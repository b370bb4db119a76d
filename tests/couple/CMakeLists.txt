add_library(couple_test_support STATIC rounds.c programs.c)
target_link_libraries(couple_test_support PUBLIC plait_test_support)

plait_add_c_test(partition SOURCES test_partition.c RANKS 1 3)
plait_add_c_test(channel SOURCES test_channel.c RANKS 5)
plait_add_c_test(channel_faults SOURCES test_channel_faults.c RANKS 4)
plait_add_c_test(channel_large SOURCES test_channel_large.c RANKS 2 LABELS slow)
plait_add_c_test(channel_memory SOURCES test_channel_memory.c RANKS 4 LABELS slow)
target_link_options(test_channel_memory PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
add_executable(couple_peer peer.c)
set_target_properties(couple_peer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(couple_peer PRIVATE plait)
foreach(target test_channel test_channel_faults test_channel_large test_channel_memory couple_peer)
  target_link_libraries(${target} PRIVATE couple_test_support)
  set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON) # for the srand48 in rounds.c
endforeach()

# add_isolated_test(NAME TRANSPORT COMMAND...): runs off the network, and is skipped where that or ADIOS2 is missing.
function(add_isolated_test name transport)
  set(command ${CMAKE_CURRENT_SOURCE_DIR}/isolated.sh ${ARGN})
  if(NOT transport STREQUAL "mpi")
    set(labels adios2)
    if(NOT PLAIT_HAS_ADIOS2)
      set(command sh -c "echo 'skipped: this build has no ADIOS2' && exit 77")
    endif()
  endif()
  # BP5 goes through the same code as BP4, and every SST stream takes tenths of a second to close.
  if("${name}.${transport}" MATCHES "^(channel_faults.bp5|separate_launches.(bp5|sst))$")
    list(APPEND labels slow)
  endif()
  add_test(NAME ${name}.${transport} COMMAND ${command})
  set_tests_properties(${name}.${transport} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 LABELS "${labels}"
                       ENVIRONMENT "${PLAIT_TEST_ENVIRONMENT};PLAIT_TRANSPORT=${transport}")
endfunction()

foreach(transport bp4 bp5 sst)
  add_isolated_test(channel ${transport} ${MPIEXEC_EXECUTABLE} -n 5 $<TARGET_FILE:test_channel>)
  add_isolated_test(channel_faults ${transport} ${MPIEXEC_EXECUTABLE} -n 4 $<TARGET_FILE:test_channel_faults>)
endforeach()

if(PLAIT_HAS_ADIOS2)
  plait_add_c_test(redev_protocol SOURCES test_redev_protocol.c)
  target_link_libraries(test_redev_protocol PRIVATE couple_test_support)
  add_isolated_test(redev_protocol bp4 ${MPIEXEC_EXECUTABLE} -n 3 $<TARGET_FILE:test_redev_protocol>)
endif()

foreach(transport mpi bp4 bp5 sst)
  add_isolated_test(separate_launches ${transport} ${PLAIT_TEST_PYTHON} -m pytest -q -p no:cacheprovider
                    ${CMAKE_CURRENT_SOURCE_DIR}/test_separate_launches.py)
endforeach()
if(PLAIT_BUILD_EXAMPLES)
  plait_add_pytest(couple_programs test_couple_programs.py)
endif()
