plait_add_pytest(compat test_compat.py)
