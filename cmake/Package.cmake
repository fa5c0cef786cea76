# `cpack` builds a .deb, and `cpack --config CPackSourceConfig.cmake` an archive of the source.
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME millrace)
set(CPACK_PACKAGE_CONTACT "The Millrace project" CACHE STRING "The maintainer that a .deb names")
set(CPACK_PACKAGE_DESCRIPTION
  "A program with built-in jobs such as word count, sort and grep, which also
runs Hadoop Streaming scripts, and a C library for jobs of your own.")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# Beside the shared libraries, which are worked out: the launcher, and the mpi.h of embed.h.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openmpi-bin, libopenmpi-dev")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc | c-compiler, pkgconf | pkg-config")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, python3-h5py")

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME millrace-${PROJECT_VERSION})
string(REGEX REPLACE "[][().*+?^$|\\]" "\\\\\\0" source_pattern "${PROJECT_SOURCE_DIR}")
string(REGEX REPLACE "[][().*+?^$|\\]" "\\\\\\0" build_pattern "${PROJECT_BINARY_DIR}")
set(CPACK_SOURCE_IGNORE_FILES
  "^${source_pattern}/(build[^/]*|\\.git)(/|$)" "^${build_pattern}/"
  "/(__pycache__|\\.mypy_cache|\\.pytest_cache|_CPack_Packages)(/|$)"
  "/millrace[-_][^/]*\\.(deb|tar\\.gz)$")

include(CPack)
