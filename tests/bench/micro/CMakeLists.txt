find_package(benchmark REQUIRED)

spillway_add_test_program(bench_micro backlog.cpp main.cpp rows.cpp spill.cpp LIBRARIES benchmark::benchmark)

# Only that it runs and sees every row; its figures are for people to read.
add_test(NAME bench_micro COMMAND bench_micro --benchmark_repetitions=1 --benchmark_min_time=0)
set_tests_properties(bench_micro PROPERTIES LABELS integration TIMEOUT 300 ENVIRONMENT SPILLWAY_BENCH_ROWS=2000)
