spillway_add_unit_test(core_test decoding_test.cpp model_test.cpp progress_test.cpp spill_test.cpp)
