add_executable(cache-invalidator main.cpp)
spillway_configure_target(cache-invalidator)
target_link_libraries(cache-invalidator PRIVATE spillway::spillway)
