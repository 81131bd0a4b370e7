spillway_add_unit_test(values_test convert_test.cpp json_test.cpp)
spillway_add_unit_test(test_kit_test test_kit_test.cpp ${PROJECT_SOURCE_DIR}/examples/sink_test/balances_test.cpp
  LIBRARIES spillway::testing)
spillway_add_integration_test(values_server_test examples_test.cpp server_test.cpp
  PROGRAMS cache-invalidator outbox-relay)
