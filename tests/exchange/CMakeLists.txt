plait_add_c_test(exchange_model SOURCES model.c RANKS 1 2 3 5 8)
plait_add_c_test(exchange_layout SOURCES layout.c RANKS 1)
plait_add_c_test(exchange_traffic SOURCES traffic.c RANKS 2 5)
plait_add_c_test(exchange_failures SOURCES failures.c RANKS 3)
target_link_options(test_exchange_failures PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
plait_add_c_test(exchange_large SOURCES large.c RANKS 2 LABELS slow)

if(TARGET example_exchange)
  add_test(NAME exchange_example COMMAND ${MPIEXEC_EXECUTABLE} -n 3 $<TARGET_FILE:example_exchange>)
  set_tests_properties(exchange_example PROPERTIES TIMEOUT 60 ENVIRONMENT "${PLAIT_TEST_ENVIRONMENT}"
                       PASS_REGULAR_EXPRESSION "rank 1: 3 squared is 9, 8 squared is 64, 13 squared is 169")
endif()
