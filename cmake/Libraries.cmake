# The libraries that users link, Millrace::millrace and Millrace::static. Only mr_ names are visible
# in either, since the internal ones have no prefix to keep them from a user's.
get_property(objects GLOBAL PROPERTY MILLRACE_OBJECTS)
get_property(dependencies GLOBAL PROPERTY MILLRACE_LIBRARIES)

# Turns targets into the files and flags that they stand for, which an installed package can name.
function(millrace_flatten_libraries result)
  set(flat)
  foreach(item IN LISTS ARGN)
    if(item STREQUAL "Threads::Threads")
      set(item -pthread)
    elseif(TARGET ${item})
      get_property(inner TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
      millrace_flatten_libraries(item ${inner})
    elseif(item MATCHES "/lib(c|m|dl|rt|pthread)\\.(a|so)$")
      set(item -l${CMAKE_MATCH_1})
    elseif(NOT item MATCHES "^[-/]")
      set(item -l${item})
    endif()
    list(APPEND flat ${item})
  endforeach()
  list(REMOVE_DUPLICATES flat)
  set(${result} ${flat} PARENT_SCOPE)
endfunction()

millrace_flatten_libraries(MILLRACE_DEPENDENCIES ${dependencies})

# Users get the very MPI that Millrace was built with: embed.h includes it, and no other would work.
millrace_flatten_libraries(MILLRACE_MPI_LIBRARIES MPI::MPI_C)
get_property(MILLRACE_MPI_INCLUDES TARGET MPI::MPI_C PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
set(MILLRACE_MPI_DEFINITIONS OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX) # or C++ needs a further library

add_library(millrace_shared SHARED ${objects})
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(millrace_shared PROPERTIES
  EXPORT_NAME millrace VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})
target_link_options(millrace_shared PRIVATE
  LINKER:--version-script=${exports} LINKER:-Bsymbolic-functions)
if(NOT MILLRACE_SANITIZE) # Clang leaves a sanitizer's runtime to the program
  target_link_options(millrace_shared PRIVATE LINKER:--no-undefined)
endif()

# A name can be local only within one object, so the layers are first linked into one.
# C++ templates must first leave their groups, and become weak, before they can be made local.
execute_process(COMMAND ${CMAKE_LINKER} --help OUTPUT_VARIABLE linker_help ERROR_QUIET)
string(REGEX MATCH --force-group-allocation dissolve_groups "${linker_help}") # older LLDs lack it
add_custom_command(OUTPUT millrace.o
  COMMAND ${CMAKE_LINKER} -r ${dissolve_groups} -o millrace-layers.o ${objects}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=_Z* millrace-layers.o
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=mr_* millrace-layers.o millrace.o
  DEPENDS ${objects} COMMAND_EXPAND_LISTS VERBATIM)
add_library(millrace_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/millrace.o)
add_dependencies(millrace_static millrace_internal)
add_dependencies(millrace_shared millrace_modules)
set_target_properties(millrace_static PROPERTIES EXPORT_NAME static)

foreach(library IN ITEMS millrace_shared millrace_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME millrace LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> ${MILLRACE_MPI_INCLUDES})
  target_compile_definitions(${library} INTERFACE ${MILLRACE_MPI_DEFINITIONS})
  target_link_libraries(${library}
    PRIVATE ${MILLRACE_DEPENDENCIES} INTERFACE ${MILLRACE_MPI_LIBRARIES})
endforeach()
add_library(Millrace::millrace ALIAS millrace_shared)
add_library(Millrace::static ALIAS millrace_static)
