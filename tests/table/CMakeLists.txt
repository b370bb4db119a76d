plait_add_c_test(selection SOURCES test_selection.c RANKS 1)

add_executable(read_driver read_driver.c)
set_target_properties(read_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(read_driver PRIVATE plait::plait)
plait_add_pytest(table_reader test_table_reader.py)
plait_add_pytest(table_heap test_table_heap.py)
plait_add_pytest(table_info test_table_info.py)
plait_add_c_test(read_large SOURCES test_read_large.c RANKS 2 LABELS slow)
