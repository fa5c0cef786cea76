# The rules of robots.txt need no further library, so they are always built, for their fuzzer.
add_library(millrace_robots STATIC percent.c robots.c)
target_link_libraries(millrace_robots PUBLIC millrace_internal)

millrace_add_optional_program(crawl "libcurl 7.81, Gumbo, LMDB and Jansson 2.14"
  libcurl>=7.81 gumbo jansson>=2.14)
set_property(SOURCE settings.c PROPERTY COMPILE_DEFINITIONS MILLRACE_VERSION="${PROJECT_VERSION}")
