add_executable(nfs_writers writers.c)
set_target_properties(nfs_writers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(nfs_writers PRIVATE plait)

plait_add_pytest(nfs test_nfs.py LABELS slow nfs)
set_property(TEST nfs PROPERTY TIMEOUT 1800)
