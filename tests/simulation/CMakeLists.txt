spillway_add_test_program(simulation history.cpp main.cpp model_sink.cpp simulation.cpp walsender.cpp)
target_compile_options(simulation PRIVATE -O1)
add_test(NAME simulation COMMAND simulation)
set_tests_properties(simulation PROPERTIES LABELS unit TIMEOUT 600)
