include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(spillway_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/spillway)

# What pkg-config calls the CMake packages that components use.
set(spillway_module_of_PostgreSQL libpq)
set(spillway_module_of_SQLite3 sqlite3)
set(spillway_module_of_fmt fmt)
set(spillway_module_of_spdlog spdlog)

# Installs a library as spillway::NAME, with a pkg-config file that finds its prefix wherever it is moved to.
# `private_modules` are linked by the library itself if it is shared, and by its user if it is static.
function(spillway_install_library target name public_modules private_modules)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} INSTALL_RPATH $ORIGIN)
  install(TARGETS ${target} EXPORT ${target} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${target} NAMESPACE spillway:: FILE ${name}Targets.cmake DESTINATION ${spillway_package_dir})

  if(NOT BUILD_SHARED_LIBS)
    list(APPEND public_modules ${private_modules})
    set(private_modules "")
  endif()
  list(JOIN public_modules " " public_modules)
  list(JOIN private_modules " " private_modules)
  string(REPLACE _ - module ${target})
  file(RELATIVE_PATH includedir_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${PROJECT_SOURCE_DIR}/cmake/library.pc.in ${PROJECT_BINARY_DIR}/package/${module}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${module}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

function(spillway_install_component name uses packages modules)
  set(loader ${PROJECT_BINARY_DIR}/package/${name}Component.cmake)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/Component.cmake.in ${loader} @ONLY)
  install(FILES ${loader} DESTINATION ${spillway_package_dir})

  list(TRANSFORM uses PREPEND spillway-)
  foreach(package IN LISTS packages)
    list(APPEND modules ${spillway_module_of_${package}})
  endforeach()
  list(PREPEND modules ${uses})
  spillway_install_library(spillway_${name} ${name} spillway "${modules}")
endfunction()

# The core, the headers and the manual that they cite, the programs, and what find_package reads.
function(spillway_install_package)
  spillway_install_library(spillway spillway "" "libpq;spdlog;fmt;libssl;libcrypto")
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/spillway TYPE INCLUDE)
  set(doc_dir ${CMAKE_INSTALL_DATADIR}/doc/spillway)
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${doc_dir} RENAME copyright)
  install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${doc_dir})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${doc_dir})

  file(RELATIVE_PATH libdir_from_bindir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  foreach(program spillway-tail spillway-mirror)
    if(TARGET ${program})
      if(BUILD_SHARED_LIBS)
        set_target_properties(${program} PROPERTIES INSTALL_RPATH $ORIGIN/${libdir_from_bindir})
      endif()
      install(TARGETS ${program})
    endif()
  endforeach()

  set(config ${PROJECT_BINARY_DIR}/package/spillwayConfig)
  get_target_property(library_type spillway TYPE)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/spillwayConfig.cmake.in ${config}.cmake @ONLY)
  write_basic_package_version_file(${config}Version.cmake COMPATIBILITY SameMinorVersion)
  install(FILES ${config}.cmake ${config}Version.cmake DESTINATION ${spillway_package_dir})
endfunction()
