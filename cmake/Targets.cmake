# The settings that every target of this project shares. None of them reaches a user's targets.
function(spillway_configure_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    COMPILE_WARNING_AS_ERROR ${SPILLWAY_WARNINGS_AS_ERRORS})
endfunction()
