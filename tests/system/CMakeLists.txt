if(NOT MILLRACE_PYTHON)
  message(WARNING "No python3 has h5py and pytest, so the system tests will be skipped.")
  add_test(NAME system.needs_h5py_and_pytest COMMAND sh -c "exit 77")
  set_tests_properties(system.needs_h5py_and_pytest PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

# CTest hides the output of a test that passes, so skipped cases are noted here and shown last.
set(skips ${CMAKE_CURRENT_BINARY_DIR}/skipped.txt)
file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake
  "set(CTEST_CUSTOM_PRE_TEST [[\"${CMAKE_COMMAND}\" -E copy /dev/null \"${skips}\"]])\n"
  "set(CTEST_CUSTOM_POST_TEST [[cat \"${skips}\"]])\n")

set(environment MILLRACE_BUILD=${PROJECT_BINARY_DIR} PYTHONDONTWRITEBYTECODE=1)
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE ".*/test_(.*)\\.py$" "system.\\1" name ${file})
  add_test(NAME ${name} COMMAND ${MILLRACE_PYTHON} -m pytest ${file} --note-skips=${skips})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT "${environment}")
endforeach()
