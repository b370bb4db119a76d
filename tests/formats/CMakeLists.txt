# One run for all files, since importing the formats' libraries takes seconds.
set(PLAIT_FORMATS_PYTHON "" CACHE FILEPATH "A Python with pytest, anndata, xarray, netCDF4, pandas and PyTables")
if(PLAIT_FORMATS_PYTHON)
  set(PLAIT_TEST_PYTHON ${PLAIT_FORMATS_PYTHON})
  plait_add_pytest(formats . LABELS slow formats)
endif()
