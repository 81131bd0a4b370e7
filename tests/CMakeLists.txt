find_package(GTest REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/Testing.cmake)

add_subdirectory(support)
add_subdirectory(unit)
add_subdirectory(simulation)
add_subdirectory(integration)
add_subdirectory(snapshot)
add_subdirectory(values)
add_subdirectory(fuzz)

# A sanitized build is neither installed nor timed.
if(NOT SPILLWAY_SANITIZE)
  add_subdirectory(bench)
  add_subdirectory(packaging)
endif()
add_subdirectory(sinks)
