add_library(millrace_tool STATIC tool.c)
target_link_libraries(millrace_tool PUBLIC millrace_internal)

add_subdirectory(crawl)
add_subdirectory(kv)
add_subdirectory(millrace)
