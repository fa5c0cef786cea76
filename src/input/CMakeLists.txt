find_package(Iconv REQUIRED)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET GLOBAL libpcre2-8)
pkg_check_modules(LIBDEFLATE REQUIRED IMPORTED_TARGET GLOBAL libdeflate)
pkg_check_modules(NETCDF REQUIRED IMPORTED_TARGET GLOBAL netcdf>=4.4)

millrace_add_module(netcdf SOURCES array/classic_module.c array/classic_size.c
  LIBRARIES PkgConfig::NETCDF Threads::Threads)
millrace_add_layer(input
  LIBRARIES PkgConfig::LIBDEFLATE PkgConfig::PCRE2 PkgConfig::UTF8PROC Threads::Threads
            ${Iconv_LIBRARIES})
set_source_files_properties(array/cf_decode.c array/chunk_filters.c
  PROPERTIES COMPILE_OPTIONS "-ftree-vectorize;-fno-trapping-math")
