# One run for all files, since importing the formats' libraries takes seconds.
set(PLAIT_FORMATS_PYTHON "" CACHE FILEPATH "A Python with pytest, anndata, xarray, netCDF4, pandas and PyTables")
if(PLAIT_FORMATS_PYTHON)
  set(PLAIT_TEST_PYTHON ${PLAIT_FORMATS_PYTHON})
  plait_add_pytest(formats . LABELS slow formats)
  # The random tests once more, as they use every codec where h5py has hdf5plugin.
  plait_add_pytest(formats_random_concat ../concat/test_concat_random.py LABELS slow formats)
  set_property(TEST formats_random_concat APPEND PROPERTY ENVIRONMENT PLAIT_SEEDS=0:7)
  plait_add_pytest(formats_random_reader ../table/test_table_reader.py LABELS slow formats)
  plait_add_pytest(formats_random_writer ../writer/test_writer.py::test_random_files_hold_what_was_appended
                   LABELS slow formats)
  set_property(TEST formats_random_reader formats_random_writer APPEND PROPERTY ENVIRONMENT "PYTEST_ADDOPTS=-k 3")
endif()
