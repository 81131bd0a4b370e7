spillway_add_unit_test(values_test convert_test.cpp json_test.cpp)
