pkg_check_modules(SIMDJSON REQUIRED IMPORTED_TARGET GLOBAL simdjson>=3)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)

millrace_add_module(json SOURCES json_parser.cpp LIBRARIES PkgConfig::SIMDJSON stdc++)
set_source_files_properties(json_parser.cpp PROPERTIES COMPILE_OPTIONS -fexceptions)
millrace_add_layer(input/parser)
target_include_directories(millrace_input_parser SYSTEM PRIVATE ${FAST_FLOAT_INCLUDE_DIR})
