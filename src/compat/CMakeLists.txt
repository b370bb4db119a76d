# The drop-ins for ph5concat's programs, with their names and flags; see docs/migrating.md.
set(drop_ins ph5_concat add_key sort_file_list add_spill_index check_seq_incr)
foreach(drop_in IN LISTS drop_ins)
  add_executable(${drop_in} ${drop_in}.c)
  target_link_libraries(${drop_in} PRIVATE plait_cli)
endforeach()
plait_install_programs(${CMAKE_INSTALL_LIBEXECDIR}/plait/compat ${drop_ins})
