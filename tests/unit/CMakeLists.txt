pkg_check_modules(CHECK IMPORTED_TARGET check)
if(NOT CHECK_FOUND)
  message(FATAL_ERROR "The tests need Check. Install it, or configure with -DBUILD_TESTING=OFF.")
endif()

add_library(unit_support STATIC support.c)
target_include_directories(unit_support PUBLIC .)
target_link_libraries(unit_support PUBLIC millrace_internal PkgConfig::CHECK)

# Each LAYER/test_NAME.c is one Check suite, and one program.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c)
foreach(source IN LISTS suites)
  string(REGEX REPLACE "(.*)/test_(.*)\\.c" "\\1_\\2" name ${source})
  add_executable(test_${name} ${source})
  target_link_libraries(test_${name} PRIVATE unit_support)
  add_test(NAME unit.${name} COMMAND test_${name})
  set_tests_properties(unit.${name} PROPERTIES TIMEOUT 300)
endforeach()

add_subdirectory(words)
add_subdirectory(kv)
add_subdirectory(crawl)
