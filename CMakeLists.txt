cmake_minimum_required(VERSION 3.25)
project(spillway VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Streams committed PostgreSQL changes into a sink, with hard bounds on memory and disk")

option(SPILLWAY_BUILD_EXAMPLES "Build the example programs" ${PROJECT_IS_TOP_LEVEL})
option(SPILLWAY_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(SPILLWAY_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(SPILLWAY_BUILD_FUZZERS "Build the libFuzzer targets along with the tests; needs Clang" OFF)
set(SPILLWAY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(SPILLWAY_BUILD_FUZZERS AND NOT SPILLWAY_SANITIZE)
  set(SPILLWAY_SANITIZE address,undefined)
endif()

find_package(PostgreSQL 14 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(Threads REQUIRED)
find_path(SPILLWAY_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

include(GNUInstallDirs)
include(cmake/Targets.cmake)

add_subdirectory(src)
if(SPILLWAY_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(SPILLWAY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
