find_package(CLI11 REQUIRED)

# What the two installed programs share: flags, signals and the progress line.
add_library(spillway_cli STATIC common/flags.cpp common/progress_line.cpp common/run.cpp)
spillway_configure_target(spillway_cli)
target_include_directories(spillway_cli PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(spillway_cli PRIVATE SPILLWAY_VERSION="${PROJECT_VERSION}")
target_link_libraries(spillway_cli PUBLIC spillway::spillway CLI11::CLI11 PRIVATE fmt::fmt spdlog::spdlog)

add_executable(spillway-tail tail/main.cpp tail/json_lines.cpp)
spillway_configure_target(spillway-tail)
target_link_libraries(spillway-tail PRIVATE spillway_cli Threads::Threads)

# One file each, to read and to copy.
foreach(example IN ITEMS first_program ledger cache)
  add_executable(${example} ${example}.cpp)
  spillway_configure_target(${example})
  target_link_libraries(${example} PRIVATE spillway::spillway)
endforeach()
target_link_libraries(cache PRIVATE PostgreSQL::PostgreSQL)
add_subdirectory(event_loop)
add_subdirectory(outbox)

add_subdirectory(mirror)
