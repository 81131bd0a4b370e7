# What the library's private headers need, for the tests, fuzzers and benchmarks that include them.
add_library(spillway_internals INTERFACE)
target_include_directories(spillway_internals INTERFACE $<TARGET_PROPERTY:spillway,INCLUDE_DIRECTORIES>)
target_link_libraries(spillway_internals INTERFACE
  spillway::spillway PostgreSQL::PostgreSQL fmt::fmt spdlog::spdlog OpenSSL::SSL Threads::Threads)

# spillway_add_test_program(NAME SOURCE... [LIBRARIES target...] [PROGRAMS target...])
#
# An executable that sees src/ and tests/support, such as a benchmark. PROGRAMS are targets that it runs.
function(spillway_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES;PROGRAMS")
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  spillway_configure_target(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} spillway_internals spillway_test_support)
  if(arg_PROGRAMS)
    add_dependencies(${name} ${arg_PROGRAMS})
  endif()
endfunction()

# A GoogleTest executable is one CTest entry, so that its tests share a server. It is compiled without optimisation,
# which takes a third of the time, unless it says OPTIMIZE.
function(spillway_add_gtest label name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "OPTIMIZE" "TIMEOUT" "")
  spillway_add_test_program(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main)
  target_compile_options(${name} PRIVATE $<IF:$<BOOL:${arg_OPTIMIZE}>,-O1,-O0>)
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 600)
  endif()
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT ${arg_TIMEOUT})
endfunction()

# spillway_add_unit_test(NAME SOURCE... [LIBRARIES target...] [PROGRAMS target...] [OPTIMIZE] [TIMEOUT seconds])
function(spillway_add_unit_test name)
  spillway_add_gtest(unit ${name} ${ARGN})
endfunction()

# The same, for tests that need a PostgreSQL server.
function(spillway_add_integration_test name)
  spillway_add_gtest(integration ${name} ${ARGN})
endfunction()

# spillway_add_fuzzer(NAME SOURCE... [LIBRARIES target...] [ARGUMENTS libFuzzer-flag...])
#
# A libFuzzer target and a short run of it, if SPILLWAY_BUILD_FUZZERS is on. Files in corpus/NAME are its seeds.
function(spillway_add_fuzzer name)
  if(NOT SPILLWAY_BUILD_FUZZERS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ARGUMENTS")
  spillway_add_test_program(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
  file(MAKE_DIRECTORY ${corpus})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
    list(APPEND corpus ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name})
  endif()
  add_test(NAME ${name} COMMAND ${name} -max_total_time=3 ${arg_ARGUMENTS} ${corpus})
  set_tests_properties(${name} PROPERTIES LABELS fuzz TIMEOUT 120)
endfunction()
