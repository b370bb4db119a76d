if(TARGET correlate)
  plait_add_pytest(correlate test_correlate.py)
endif()
