find_package(Iconv REQUIRED)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)

millrace_add_layer(input
  LIBRARIES PkgConfig::PCRE2 PkgConfig::UTF8PROC Threads::Threads ${Iconv_LIBRARIES})
set_source_files_properties(array/cf_decode.c PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
