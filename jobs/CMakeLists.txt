# The built-in jobs see only the public headers, as a user's job does.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(FILTER sources EXCLUDE REGEX "^examples/|^command/subreaper\\.c$")
add_library(millrace_jobs STATIC ${sources})
target_include_directories(millrace_jobs PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(millrace_jobs PRIVATE PkgConfig::JANSSON PkgConfig::PCRE2 PkgConfig::XXHASH m)

add_executable(stream-keeper command/subreaper.c)
target_include_directories(stream-keeper PRIVATE .)
millrace_place_with_modules(stream-keeper)
# It starts once for each command, and loading libc is most of that. Some systems have no libc.a.
set_target_properties(stream-keeper PROPERTIES
  SKIP_BUILD_RPATH ON INSTALL_RPATH "" INSTALL_RPATH_USE_LINK_PATH OFF)
include(CheckLinkerFlag)
check_linker_flag(C -static MILLRACE_LINKS_STATIC)
if(MILLRACE_LINKS_STATIC AND NOT MILLRACE_SANITIZE)
  target_link_options(stream-keeper PRIVATE -static)
endif()

foreach(name IN ITEMS cell_mean fasta_lengths join kmeans simulation wordcount)
  add_executable(example_${name} examples/${name}.c)
  set_target_properties(example_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY examples)
  target_link_libraries(example_${name} PRIVATE Millrace::millrace)
endforeach()
# GCC vectorizes a loop of unknown length only at -O3.
target_compile_options(example_kmeans PRIVATE "$<$<NOT:$<CONFIG:Debug>>:-O3;-funroll-loops>")
target_link_libraries(example_kmeans PRIVATE m)
