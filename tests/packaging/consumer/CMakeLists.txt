# A user's project. It fetches Spillway if given a URL, and otherwise finds it installed.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(URL)
  include(FetchContent)
  FetchContent_Declare(spillway GIT_REPOSITORY ${URL} GIT_TAG main)
  FetchContent_MakeAvailable(spillway)
  if(TARGET spillway-tail OR TARGET spillway_test_support OR CMAKE_BUILD_TYPE)
    message(FATAL_ERROR "Spillway added its examples or tests, or chose our build type")
  endif()
else()
  find_package(spillway 0.1 REQUIRED COMPONENTS ${COMPONENTS} OPTIONAL_COMPONENTS no_such_component)
endif()

add_library(main OBJECT main.cpp)
target_link_libraries(main PUBLIC spillway::spillway)
add_executable(consumer)
target_link_libraries(consumer PRIVATE main)

# Taking in the whole of a component shows that it brings along all that it needs.
foreach(component IN LISTS COMPONENTS)
  add_executable(with_${component})
  target_link_libraries(with_${component} PRIVATE main $<LINK_LIBRARY:WHOLE_ARCHIVE,spillway::${component}>)
endforeach()
