set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Spillway authors")
set(CPACK_PACKAGE_DESCRIPTION "An embeddable C++20 client for logical replication, with its headers and programs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
# dpkg-shlibdeps adds what the programs load. These are what it takes to link against the core and the components.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libfmt-dev, libpq-dev (>= 14), libspdlog-dev, libssl-dev (>= 3)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "librdkafka-dev, libsqlite3-dev, pkgconf")
include(CPack)

# cpack writes this file too, and could not if `sudo cmake --install` had created it.
file(APPEND ${PROJECT_BINARY_DIR}/install_manifest.txt "")
