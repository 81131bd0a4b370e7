set(checks documented fetched installed)
if(EXISTS /etc/debian_version)
  list(APPEND checks debian)
endif()
foreach(check IN LISTS checks)
  add_test(NAME packaging_${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${check} ${PROJECT_BINARY_DIR})
  set_tests_properties(packaging_${check} PROPERTIES LABELS packaging TIMEOUT 900
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endforeach()
