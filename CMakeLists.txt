cmake_minimum_required(VERSION 3.18)
project(Millrace VERSION 0.1.0 DESCRIPTION "MapReduce for HPC, on MPI and HDF5" LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests, which need Check" ON)
option(MILLRACE_WERROR "Treat compiler warnings as errors" OFF)
option(MILLRACE_FUZZ "Build the libFuzzer targets, which need Clang and MILLRACE_SANITIZE" OFF)
set(MILLRACE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(SKBUILD) # pip installs from a temporary folder, which must not be compiled in
  set(CMAKE_INSTALL_PREFIX /usr/local)
endif()

include(cmake/Compiler.cmake)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/Layers.cmake)
include(cmake/Modules.cmake)
include(cmake/StaticHdf5.cmake)

add_subdirectory(src)

millrace_link_layers()
include(cmake/Libraries.cmake)
add_subdirectory(jobs)
add_subdirectory(src/apps)
if(BUILD_TESTING)
  include(cmake/TestPython.cmake) # the package is built for that one
endif()
add_subdirectory(python)

include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  add_executable(scheduler_rate bench/scheduler_rate.c)
  target_link_libraries(scheduler_rate PRIVATE millrace_internal)
endif()
