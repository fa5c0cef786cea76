target_link_libraries(test_kv_resp PRIVATE millrace_kv_protocol)

if(TARGET millrace_kv_core)
  add_executable(check_kv_store check_store.c)
  target_link_libraries(check_kv_store PRIVATE unit_support millrace_kv_core)
  add_test(NAME unit.kv_store COMMAND check_kv_store)
  set_tests_properties(unit.kv_store PROPERTIES TIMEOUT 300)
endif()
