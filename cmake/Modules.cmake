# What a job loads only when it uses it: modules, and programs that millrace executes. They share
# a folder beside the libraries, where src/base/module.c finds them.
include(GNUInstallDirs)
set(MILLRACE_MODULE_FOLDER millrace-${PROJECT_VERSION})
set(CMAKE_BUILD_RPATH ${PROJECT_BINARY_DIR} ${CMAKE_BUILD_RPATH})
add_link_options(LINKER:--as-needed)
add_custom_target(millrace_modules)

# An archive, so that a module takes only the objects that it uses.
add_library(millrace_module_support STATIC)
target_link_libraries(millrace_module_support
  PUBLIC PkgConfig::JANSSON PRIVATE millrace_base millrace_record)
target_include_directories(millrace_module_support PUBLIC include src)

function(millrace_place_with_modules target)
  set(folder ${PROJECT_BINARY_DIR}/${MILLRACE_MODULE_FOLDER})
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${folder} RUNTIME_OUTPUT_DIRECTORY ${folder}
    INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${MILLRACE_MODULE_FOLDER})
endfunction()

# Builds NAME.so for module_load, from C or C++ sources that may use src/base and src/record.
# C++ includes their headers within extern "C". Call it before millrace_add_layer, which then leaves
# these sources out.
function(millrace_add_module name)
  cmake_parse_arguments(MODULE "" "" "SOURCES;LIBRARIES" ${ARGN})
  list(TRANSFORM MODULE_SOURCES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set_property(GLOBAL APPEND PROPERTY MILLRACE_TAKEN_SOURCES ${MODULE_SOURCES})
  set(target millrace_module_${name})
  add_library(${target} MODULE ${MODULE_SOURCES})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  target_link_libraries(${target} PRIVATE millrace_module_support ${MODULE_LIBRARIES})
  target_compile_options(${target} PRIVATE # our C headers use compound literals
    "$<$<COMPILE_LANGUAGE:CXX>:-Wno-pedantic;-Wno-missing-field-initializers>")
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  if(NOT MILLRACE_SANITIZE) # Clang leaves a sanitizer's runtime to the program
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  millrace_place_with_modules(${target})
  add_dependencies(millrace_modules ${target})
endfunction()
