spillway_add_integration_test(snapshot_test behaviour_test.cpp content_test.cpp convergence_test.cpp
  LIBRARIES spillway_harness PROGRAMS cache)
