plait_add_pytest(cli test_cli.py)
plait_add_pytest(cli_input_list test_input_list.py)
