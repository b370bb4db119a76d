plait_add_pytest(probe test_probe.py)
