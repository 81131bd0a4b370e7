find_package(SQLite3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(spillway_rdkafka REQUIRED IMPORTED_TARGET rdkafka)

spillway_add_integration_test(sql_sinks_test mirror_fixture.cpp sql_sinks_test.cpp sql_targets_test.cpp
  LIBRARIES spillway::postgres spillway::sqlite SQLite::SQLite3
  PROGRAMS spillway-mirror)

spillway_add_integration_test(kafka_test kafka_cluster.cpp kafka_test.cpp
  LIBRARIES spillway::kafka PkgConfig::spillway_rdkafka
  PROGRAMS spillway-mirror)

if(SPILLWAY_SANITIZE MATCHES thread)
  target_sources(kafka_test PRIVATE c11_threads.cpp)
  target_sources(spillway-mirror PRIVATE c11_threads.cpp)
endif()
