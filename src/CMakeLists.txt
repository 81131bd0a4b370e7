add_library(spillway)
add_library(spillway::spillway ALIAS spillway)
spillway_configure_library(spillway)
target_include_directories(spillway
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(spillway SYSTEM PRIVATE ${SPILLWAY_XXHASH_INCLUDE_DIR})
target_link_libraries(spillway PRIVATE PostgreSQL::PostgreSQL fmt::fmt spdlog::spdlog OpenSSL::SSL Threads::Threads)

add_subdirectory(model)
add_subdirectory(pgoutput)
add_subdirectory(spill)
add_subdirectory(assembly)
add_subdirectory(progress)
add_subdirectory(delivery)
add_subdirectory(source)
add_subdirectory(snapshot)
add_subdirectory(values)
add_subdirectory(testing)
