if(NOT (TARGET spillway::postgres AND TARGET spillway::sqlite AND TARGET spillway::kafka))
  message(STATUS "Leaving out spillway-mirror, which needs all three sinks")
  return()
endif()

add_executable(spillway-mirror main.cpp)
spillway_configure_target(spillway-mirror)
target_link_libraries(spillway-mirror PRIVATE spillway_cli spillway::postgres spillway::sqlite spillway::kafka)
