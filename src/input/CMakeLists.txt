find_package(Iconv REQUIRED)

millrace_add_layer(input LIBRARIES PkgConfig::UTF8PROC Threads::Threads ${Iconv_LIBRARIES})
set_source_files_properties(array/cf_decode.c PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
