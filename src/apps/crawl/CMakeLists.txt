# The rules of robots.txt need no further library, so they are always built, for their fuzzer.
add_library(millrace_robots STATIC percent.c robots.c)
target_link_libraries(millrace_robots PUBLIC millrace_internal)

set(MILLRACE_CRAWL AUTO CACHE STRING
  "Build millrace crawl, which needs libcurl, Gumbo and LMDB: ON, OFF or AUTO")
if(NOT MILLRACE_CRAWL)
  return()
endif()
pkg_check_modules(CRAWL_NEEDS IMPORTED_TARGET GLOBAL libcurl>=7.81 gumbo lmdb jansson>=2.14)
if(NOT CRAWL_NEEDS_FOUND)
  set(needs "libcurl 7.81, Gumbo, LMDB and Jansson 2.14")
  if(NOT MILLRACE_CRAWL STREQUAL "AUTO")
    message(FATAL_ERROR "millrace crawl needs ${needs}. Install them, or set MILLRACE_CRAWL=OFF.")
  endif()
  message(STATUS "Leaving out millrace crawl, which needs ${needs}")
  return()
endif()

add_library(millrace_crawl STATIC
  address.c charset.c charset_label.c crawl.c fetcher.c frontier.c html.c html_tree.c leader.c
  link_tracker.c page.c pool.c row_sorter.c runner.c scope.c settings.c site.c url.c visited.c)
target_compile_definitions(millrace_crawl PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")
target_link_libraries(millrace_crawl
  PUBLIC millrace_robots PRIVATE PkgConfig::CRAWL_NEEDS Threads::Threads)

add_executable(millrace-crawl main.c)
target_link_libraries(millrace-crawl PRIVATE millrace_crawl millrace_tool)
millrace_place_with_modules(millrace-crawl)
