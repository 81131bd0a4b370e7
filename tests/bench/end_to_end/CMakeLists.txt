find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(spillway_rdkafka REQUIRED IMPORTED_TARGET rdkafka)

spillway_add_test_program(bench_drain drain.cpp LIBRARIES CLI11::CLI11)
spillway_add_test_program(bench_broker broker.cpp LIBRARIES PkgConfig::spillway_rdkafka)

add_custom_target(end_to_end_programs DEPENDS bench_drain bench_broker spillway-tail spillway-mirror)
