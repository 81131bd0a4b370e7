find_package(Threads REQUIRED)

add_executable(outbox-relay main.cpp)
spillway_configure_target(outbox-relay)
target_link_libraries(outbox-relay PRIVATE spillway::spillway Threads::Threads)
