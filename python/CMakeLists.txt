# The Python package. A build leaves it in python/ of the build folder, ready for PYTHONPATH.
set(MILLRACE_PYTHON_PACKAGE AUTO CACHE STRING
  "Build the Python package, which needs the headers of Python 3.11 or later: ON, OFF or AUTO")
if(NOT MILLRACE_PYTHON_PACKAGE)
  return()
endif()
if(MILLRACE_PYTHON AND NOT Python_EXECUTABLE) # the one that runs the tests
  set(Python_EXECUTABLE ${MILLRACE_PYTHON})
endif()
find_package(Python 3.11 COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.Embed)
if(NOT Python_FOUND)
  if(NOT MILLRACE_PYTHON_PACKAGE STREQUAL "AUTO")
    message(FATAL_ERROR "The Python package needs Python 3.11 or later, with its headers.")
  endif()
  message(STATUS "Leaving out the Python package, which needs the headers of Python 3.11 or later")
  return()
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/millrace)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/millrace
     millrace/*.py millrace/*.pyi millrace/py.typed)
file(GLOB old_links ${package}/*.py ${package}/*.pyi)
file(REMOVE ${package}/py.typed ${old_links})
file(MAKE_DIRECTORY ${package})
foreach(name IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/millrace/${name} ${package}/${name}
       SYMBOLIC COPY_ON_ERROR)
endforeach()

# The extension takes from an archive only what reads results, so it loads no MPI. It keeps to
# Python's stable ABI, so that one build serves every later Python.
file(GLOB sources CONFIGURE_DEPENDS src/*.c)
get_property(objects GLOBAL PROPERTY MILLRACE_OBJECTS)
add_library(millrace_python_layers STATIC ${objects})
set_target_properties(millrace_python_layers PROPERTIES LINKER_LANGUAGE C)
target_link_libraries(millrace_python_layers PRIVATE ${MILLRACE_DEPENDENCIES})
add_library(millrace_python MODULE ${sources})
add_dependencies(millrace_python millrace)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map)
set_target_properties(millrace_python PROPERTIES
  PREFIX "" OUTPUT_NAME _engine SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package}
  LINKER_LANGUAGE C LINK_DEPENDS ${exports})
target_compile_definitions(millrace_python PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_compile_options(millrace_python PRIVATE -Wno-pedantic) # type slots hold functions as void *
target_include_directories(millrace_python PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(millrace_python PRIVATE Python::Module millrace_python_layers PkgConfig::JANSSON)
target_link_options(millrace_python PRIVATE LINKER:--version-script=${exports})

# The ranks are a program of their own, which needs no Python to build.
file(GLOB rank_sources CONFIGURE_DEPENDS ranks/*.c)
add_executable(python-ranks ${rank_sources})
target_link_libraries(python-ranks PRIVATE millrace_jobs millrace_tool)
millrace_place_with_modules(python-ranks)
add_dependencies(millrace_python python-ranks)

set(MILLRACE_PYTHON_INSTALL_DIR
  lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages
  CACHE STRING "Where to install the Python package, under the prefix")
set(destination ${MILLRACE_PYTHON_INSTALL_DIR}/millrace)
get_filename_component(full_destination ${destination} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH to_libdir ${full_destination} ${CMAKE_INSTALL_FULL_LIBDIR})
set(run_path $ORIGIN/${to_libdir}) # by which Millrace's modules are found
if(SKBUILD)
  set(destination ${SKBUILD_PLATLIB_DIR}/millrace)
  list(APPEND run_path $ORIGIN/../lib) # for pip's --target
endif()
set(binaries millrace_python)
set_target_properties(${binaries} PROPERTIES
  INSTALL_RPATH "${run_path}" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${binaries} DESTINATION ${destination})
list(TRANSFORM modules PREPEND millrace/)
install(FILES ${modules} DESTINATION ${destination})

# A sanitizer's runtime must be in the program, so its tests get an interpreter of their own.
if(BUILD_TESTING AND TARGET Python::Python)
  add_executable(sanitized_python ${PROJECT_SOURCE_DIR}/tests/sanitized_python.c)
  if(NOT MILLRACE_SANITIZE)
    set_target_properties(sanitized_python PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  target_link_libraries(sanitized_python PRIVATE Python::Python)
endif()
