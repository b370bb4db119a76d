if(TARGET graph500)
  plait_add_pytest(graph500 test_graph500.py)

  set(example ${PROJECT_SOURCE_DIR}/examples/graph500)
  plait_add_c_test(graph500_validation SOURCES validation.c ${example}/job.c ${example}/validate.c RANKS 2)
  target_include_directories(test_graph500_validation PRIVATE ${example})
endif()
