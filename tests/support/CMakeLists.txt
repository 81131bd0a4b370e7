add_library(spillway_test_support STATIC cluster.cpp database.cpp process.cpp sql.cpp temp_dir.cpp)
spillway_configure_target(spillway_test_support)
target_compile_options(spillway_test_support PRIVATE -O0)
target_include_directories(spillway_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(spillway_test_support PUBLIC
  SPILLWAY_BIN_DIR="${PROJECT_BINARY_DIR}/bin"
  SPILLWAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(spillway_test_support PUBLIC PostgreSQL::PostgreSQL Threads::Threads)

spillway_add_integration_test(support_test support_test.cpp)
