add_executable(millrace main.c cat.c gen.c gen_lines.c info.c top_rows.c validate.c)
target_link_libraries(millrace PRIVATE millrace_jobs millrace_tool)
set_target_properties(millrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(millrace PRIVATE
  HAVE_CRAWL=$<TARGET_EXISTS:millrace-crawl> HAVE_KV=$<TARGET_EXISTS:millrace-kv>)

foreach(program IN ITEMS millrace-crawl millrace-kv stream-keeper)
  if(TARGET ${program})
    add_dependencies(millrace ${program})
  endif()
endforeach()
