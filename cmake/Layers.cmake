# Each folder of the library is a layer. A layer sees only the dependencies that it names, which
# keeps mpi.h and hdf5.h each behind one folder.
function(millrace_add_layer name)
  cmake_parse_arguments(LAYER "" "" LIBRARIES ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS
    ${PROJECT_SOURCE_DIR}/src/${name}/*.c ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  # A module, or a subfolder that is a lower layer, has taken its own.
  get_property(taken GLOBAL PROPERTY MILLRACE_TAKEN_SOURCES)
  list(REMOVE_ITEM sources "" ${taken})
  set_property(GLOBAL APPEND PROPERTY MILLRACE_TAKEN_SOURCES ${sources})
  string(REPLACE / _ name ${name})
  add_library(millrace_${name} OBJECT ${sources})
  target_include_directories(millrace_${name} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(millrace_${name} PRIVATE PkgConfig::JANSSON ${LAYER_LIBRARIES})
  set_property(GLOBAL APPEND PROPERTY MILLRACE_OBJECTS $<TARGET_OBJECTS:millrace_${name}>)
  set_property(GLOBAL APPEND PROPERTY MILLRACE_LIBRARIES ${LAYER_LIBRARIES})
endfunction()

# millrace_internal holds every layer with its internal names in reach, for the programs and tests.
function(millrace_link_layers)
  get_property(objects GLOBAL PROPERTY MILLRACE_OBJECTS)
  get_property(libraries GLOBAL PROPERTY MILLRACE_LIBRARIES)
  millrace_prefer_static_hdf5(libraries)
  add_library(millrace_internal STATIC ${objects})
  add_dependencies(millrace_internal millrace_modules)
  target_include_directories(millrace_internal PUBLIC
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(millrace_internal PUBLIC PkgConfig::JANSSON PRIVATE ${libraries})
endfunction()
