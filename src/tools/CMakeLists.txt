add_executable(millrace main.c tool.c cat.c top_rows.c info.c validate.c)
target_sources(millrace PRIVATE gen.c gen_lines.c)
target_link_libraries(millrace PRIVATE millrace_internal)
set_target_properties(millrace PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
