plait_add_c_test(exchange_model SOURCES model.c RANKS 1 2 3 5 8)
