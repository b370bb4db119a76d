if(TARGET plait_jar)
  add_jar(java_tests Calls.java Checks.java Endings.java Mistakes.java INCLUDE_JARS plait_jar
          OUTPUT_DIR ${PROJECT_BINARY_DIR}/tests/bin)
  add_library(plait_takes_signals MODULE takes_signals.c)
  target_link_libraries(plait_takes_signals PRIVATE MPI::MPI_C)
  plait_add_pytest(java test_java.py)
  set_property(TEST java APPEND PROPERTY ENVIRONMENT PLAIT_JAVA=${Java_JAVA_EXECUTABLE})
endif()
