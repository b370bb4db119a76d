foreach(topic agreeing differing corners keyed formats options safety verify random)
  plait_add_pytest(concat_${topic} test_concat_${topic}.py)
endforeach()
plait_add_pytest(extract test_extract.py)
