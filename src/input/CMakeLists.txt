pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET GLOBAL libzstd>=1.4)
pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET GLOBAL libarchive>=3.3)
find_package(Iconv REQUIRED)

option(MILLRACE_ISAL "Unpack gzip with ISA-L where it is found, rather than with zlib" ON)
if(MILLRACE_ISAL)
  pkg_check_modules(ISAL IMPORTED_TARGET GLOBAL libisal>=2.30)
endif()
if(MILLRACE_ISAL AND ISAL_FOUND)
  set(gzip_library PkgConfig::ISAL)
else()
  pkg_check_modules(GZIP_ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)
  set(gzip_library PkgConfig::GZIP_ZLIB)
endif()

millrace_add_module(archive SOURCES codec/libarchive_module.c LIBRARIES PkgConfig::LIBARCHIVE)
millrace_add_layer(input
  LIBRARIES PkgConfig::ZSTD PkgConfig::UTF8PROC Threads::Threads ${gzip_library}
            ${Iconv_LIBRARIES})
if(MILLRACE_ISAL AND ISAL_FOUND)
  target_compile_definitions(millrace_input PRIVATE HAVE_ISAL)
endif()
set_source_files_properties(array/cf_decode.c PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
