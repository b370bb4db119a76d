# Programs with the names and flags of ph5concat's; see docs/migrating.md.
set(fronts ph5_concat add_key sort_file_list add_spill_index check_seq_incr)
foreach(front IN LISTS fronts)
  add_executable(${front} ${front}.c)
  target_link_libraries(${front} PRIVATE plait_cli)
endforeach()
plait_install_programs(${CMAKE_INSTALL_LIBEXECDIR}/plait/compat ${fronts})
