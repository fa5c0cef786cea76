# Each fuzz_NAME.c is a libFuzzer target, linked with the library. It may have:
#   a line that holds "Links: TARGET..."   further CMake targets to link
#   seeds/NAME/                            inputs to start from
#   fuzz_NAME.dict                         tokens to try
# Without MILLRACE_FUZZ they are only compiled, so that they keep up with the code.
set(MILLRACE_FUZZ_SECONDS 3 CACHE STRING "How long CTest runs each fuzz target")

function(millrace_add_fuzz_test name)
  set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
  file(MAKE_DIRECTORY ${corpus})
  set(arguments -max_total_time=${MILLRACE_FUZZ_SECONDS} -timeout=60 ${corpus})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
    list(APPEND arguments ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  endif()
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/fuzz_${name}.dict)
    list(APPEND arguments -dict=${CMAKE_CURRENT_SOURCE_DIR}/fuzz_${name}.dict)
  endif()
  add_test(NAME fuzz.${name} COMMAND fuzz_${name} ${arguments})
  math(EXPR limit "${MILLRACE_FUZZ_SECONDS} + 120")
  set_tests_properties(fuzz.${name} PROPERTIES TIMEOUT ${limit})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS sources)
  string(REGEX REPLACE ".*/fuzz_(.*)\\.c$" "\\1" name ${source})
  file(STRINGS ${source} line REGEX "Links: " LIMIT_COUNT 1)
  string(REGEX REPLACE ".*Links: " "" line "${line}")
  string(REGEX MATCHALL "[A-Za-z0-9_:]+" libraries "${line}")
  if(MILLRACE_FUZZ)
    add_executable(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    millrace_add_fuzz_test(${name})
  else()
    add_library(fuzz_${name} OBJECT ${source})
  endif()
  target_compile_options(fuzz_${name} PRIVATE -Wno-missing-prototypes)
  target_link_libraries(fuzz_${name} PRIVATE ${libraries} millrace_internal)
endforeach()
