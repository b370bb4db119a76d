add_library(bench_slow_reads MODULE slow_reads.c)
