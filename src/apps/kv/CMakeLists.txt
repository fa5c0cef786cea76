# The client needs only the C library, so it is always built, and takes what it uses of the base.
add_library(millrace_kv SHARED channel.c client.c resp.c
  ../../base/array.c ../../base/buffer.c ../../base/clock.c ../../base/failure.c)
target_include_directories(millrace_kv
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(millrace_kv PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Likewise the protocol, for its fuzzer.
add_library(millrace_kv_protocol STATIC resp.c)
target_link_libraries(millrace_kv_protocol PUBLIC millrace_internal)

millrace_add_optional_program(kv "LMDB and libevent" libevent_core>=2.1)
