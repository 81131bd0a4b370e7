# The settings that every target of this project shares. None of them reaches a user's targets.
function(spillway_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    COMPILE_WARNING_AS_ERROR ${SPILLWAY_WARNINGS_AS_ERRORS}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  if(SPILLWAY_SANITIZE)
    # The vptr check opens a pipe, and so reports nonsense in a test that runs out of descriptors.
    target_compile_options(${target} PRIVATE
      -fsanitize=${SPILLWAY_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE -fsanitize=${SPILLWAY_SANITIZE})
  endif()
  if(SPILLWAY_BUILD_FUZZERS)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endif()
endfunction()

# The core or a component, static or shared. Before 1.0 a minor version may break the ABI, so it is in the soname.
function(spillway_configure_library target)
  spillway_configure_target(${target})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  # Otherwise position-independent code may not inline one exported function into another.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  # This is for CI's sake. Ordinary builds go without, so they still notice a missing include.
  if(SPILLWAY_SANITIZE)
    target_precompile_headers(${target} PRIVATE
      <algorithm> <chrono> <filesystem> <functional> <map> <memory> <mutex> <optional> <string> <thread>
      <unordered_map> <variant> <vector> <fmt/format.h>)
  endif()
endfunction()

# spillway_add_component(NAME [SOURCES file...] [USES component...] [PACKAGES name...] [PKG_CONFIG module...]
#                        [LINK target...])
#
# An optional library, spillway_NAME or spillway::NAME, that builds on the core and on the components that it USES.
# PACKAGES are looked for with find_package, and their targets go under LINK; PKG_CONFIG modules are linked as they are.
# If one is missing there is no such target, unless the tests, which need them all, are being built. A user's
# find_package(spillway) looks for them only when it asks for the component.
function(spillway_add_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;PACKAGES;PKG_CONFIG;LINK")
  set(missing "")
  foreach(package IN LISTS arg_PACKAGES)
    find_package(${package} QUIET)
    if(NOT ${package}_FOUND)
      list(APPEND missing ${package})
    endif()
  endforeach()
  foreach(module IN LISTS arg_PKG_CONFIG)
    find_package(PkgConfig QUIET)
    if(PKG_CONFIG_FOUND)
      pkg_check_modules(spillway_${module} QUIET IMPORTED_TARGET ${module})
    endif()
    if(NOT spillway_${module}_FOUND)
      list(APPEND missing "${module} (through pkg-config)")
    endif()
    list(APPEND arg_LINK PkgConfig::spillway_${module})
  endforeach()
  if(missing AND SPILLWAY_BUILD_TESTS)
    message(FATAL_ERROR "The tests need spillway::${name}, which needs ${missing}. tests/run.sh installs it.")
  elseif(missing)
    message(STATUS "Leaving out spillway::${name}, which needs ${missing}")
    return()
  endif()

  set(target spillway_${name})
  add_library(${target} ${arg_SOURCES})
  add_library(spillway::${name} ALIAS ${target})
  spillway_configure_library(${target})
  list(TRANSFORM arg_USES PREPEND spillway:: OUTPUT_VARIABLE used_targets)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC spillway::spillway PRIVATE ${used_targets} ${arg_LINK})
  if(SPILLWAY_INSTALL)
    spillway_install_component(${name} "${arg_USES}" "${arg_PACKAGES}" "${arg_PKG_CONFIG}")
  elseif(NOT PROJECT_IS_TOP_LEVEL)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()
