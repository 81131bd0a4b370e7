add_library(spillway_harness STATIC harness.cpp proxy.cpp recorder.cpp)
spillway_configure_target(spillway_harness)
target_compile_options(spillway_harness PRIVATE -O0)
target_link_libraries(spillway_harness PUBLIC spillway_internals spillway_test_support GTest::gtest)

spillway_add_integration_test(fault_test bulk_test.cpp failover_test.cpp outage_test.cpp refusal_test.cpp LIBRARIES spillway_harness)
spillway_add_integration_test(stream_test embedding_test.cpp streaming_test.cpp window_test.cpp LIBRARIES spillway_harness)
spillway_add_integration_test(programs_test programs_test.cpp scale_test.cpp
  LIBRARIES spillway_harness PROGRAMS spillway-tail spillway-mirror first_program ledger)
