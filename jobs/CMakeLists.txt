# The built-in jobs see only the public headers, as a user's job does.
add_library(millrace_jobs STATIC sort.c sort_key.c wordcount.c)
target_include_directories(millrace_jobs PUBLIC . ${PROJECT_SOURCE_DIR}/include)
