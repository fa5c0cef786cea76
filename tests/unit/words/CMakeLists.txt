add_executable(check_kernels check_kernels.c)
target_link_libraries(check_kernels PRIVATE millrace_internal)
add_test(NAME unit.words_kernels COMMAND check_kernels)

add_test(NAME unit.words_kernels_neon
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_neon ${PROJECT_SOURCE_DIR} check_kernels_arm)
set_tests_properties(unit.words_kernels_neon PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(unit.words_kernels unit.words_kernels_neon PROPERTIES TIMEOUT 300)
