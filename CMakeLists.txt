cmake_minimum_required(VERSION 3.18)
project(Millrace VERSION 0.1.0 DESCRIPTION "MapReduce for HPC, on MPI and HDF5" LANGUAGES C)

option(BUILD_TESTING "Build the tests, which need Check" ON)
option(MILLRACE_WERROR "Treat compiler warnings as errors" OFF)
option(MILLRACE_FUZZ "Build the libFuzzer targets, which need Clang and MILLRACE_SANITIZE" OFF)
set(MILLRACE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Compiler.cmake)
include(cmake/Layers.cmake)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# The library's layers. Each includes only those before it.
add_subdirectory(src/base)
add_subdirectory(src/result)
add_subdirectory(src/input)
add_subdirectory(src/text)

millrace_link_layers()
add_subdirectory(jobs)
add_subdirectory(src/kv)
add_subdirectory(src/tools)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
