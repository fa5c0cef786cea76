# The client needs only the C library, so it is always built, and takes what it uses of the base.
add_library(millrace_kv SHARED channel.c client.c resp.c
  ../../base/array.c ../../base/buffer.c ../../base/clock.c ../../base/failure.c)
target_include_directories(millrace_kv
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(millrace_kv PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The same code for the program, which must not depend on finding a shared library.
add_library(millrace_kv_protocol STATIC channel.c client.c resp.c)
target_link_libraries(millrace_kv_protocol PUBLIC millrace_internal)

set(MILLRACE_KV AUTO CACHE STRING "Build millrace kv, which needs LMDB and libevent: ON, OFF or AUTO")
if(NOT MILLRACE_KV)
  return()
endif()
pkg_check_modules(KV_NEEDS IMPORTED_TARGET GLOBAL lmdb libevent_core>=2.1)
if(NOT KV_NEEDS_FOUND)
  if(NOT MILLRACE_KV STREQUAL "AUTO")
    message(FATAL_ERROR "millrace kv needs LMDB and libevent. Install them, or set MILLRACE_KV=OFF.")
  endif()
  message(STATUS "Leaving out millrace kv, which needs LMDB and libevent")
  return()
endif()

add_library(millrace_kv_server STATIC
  commands.c committer.c connection.c session.c glob.c handshake.c data_dir.c write_log.c keys.c dedup_table.c
  listener.c load.c multi.c password.c peer.c scan.c server.c store.c tree.c txn.c)
target_link_libraries(millrace_kv_server
  PUBLIC millrace_kv_protocol PkgConfig::KV_NEEDS Threads::Threads)

add_executable(millrace-kv main.c)
target_link_libraries(millrace-kv PRIVATE millrace_kv_server millrace_tool)
millrace_place_with_modules(millrace-kv)
