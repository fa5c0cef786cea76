pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash>=0.8)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)

millrace_add_layer(base
  LIBRARIES PkgConfig::XXHASH PkgConfig::JANSSON PkgConfig::UTF8PROC Threads::Threads m
            ${CMAKE_DL_LIBS})
target_compile_definitions(millrace_base PRIVATE MILLRACE_VERSION="${PROJECT_VERSION}")
file(RELATIVE_PATH to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(SOURCE module.c PROPERTY COMPILE_DEFINITIONS
  MILLRACE_LIBDIR="${CMAKE_INSTALL_FULL_LIBDIR}" MILLRACE_BINDIR_TO_LIBDIR="${to_libdir}")

include(CheckSymbolExists)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::XXHASH)
check_symbol_exists(XXH3_64bits_update_dispatch xxh_x86dispatch.h HAVE_XXH_X86DISPATCH)
if(HAVE_XXH_X86DISPATCH)
  target_compile_definitions(millrace_base PRIVATE HAVE_XXH_X86DISPATCH)
endif()
