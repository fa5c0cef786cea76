# What `cmake --install` lays down. Nothing in it names the prefix, so an install can be moved.
include(CMakePackageConfigHelpers)

set(data_folder ${CMAKE_INSTALL_DATADIR}/millrace)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Millrace)

# Libraries that came from modules or conda are still found once those are unloaded.
set_target_properties(millrace millrace_shared PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
# By this run path, a program that links the archive finds the modules.
target_link_options(millrace_static INTERFACE "LINKER:-rpath,$<TARGET_FILE_DIR:Millrace::static>")
set_target_properties(millrace_kv PROPERTIES EXPORT_NAME kv)

install(TARGETS millrace)
install(TARGETS millrace_shared millrace_static millrace_kv EXPORT Millrace
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/millrace TYPE INCLUDE)
install(DIRECTORY jobs/examples DESTINATION ${data_folder} USE_SOURCE_PERMISSIONS)
install(DIRECTORY slurm DESTINATION ${data_folder} USE_SOURCE_PERMISSIONS)
install(PROGRAMS bench/scale DESTINATION ${data_folder}/bench)
install(DIRECTORY bench/driver bench/scaling DESTINATION ${data_folder}/bench
        PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/millrace)

install(EXPORT Millrace NAMESPACE Millrace:: FILE MillraceConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(MillraceConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/MillraceConfigVersion.cmake DESTINATION ${package_folder})

# The further arguments are what to link. Those outside the system's folders get a run path.
function(millrace_install_pkg_config name)
  set(libraries)
  foreach(item IN LISTS ARGN)
    if(item MATCHES "^(/.*)/lib([^/]*)\\.so$")
      if(NOT CMAKE_MATCH_1 IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        list(APPEND libraries -L${CMAKE_MATCH_1} -Wl,-rpath,${CMAKE_MATCH_1})
      endif()
      set(item -l${CMAKE_MATCH_2})
    endif()
    list(APPEND libraries ${item})
  endforeach()
  list(REMOVE_DUPLICATES libraries)
  list(JOIN libraries " " libraries)
  list(TRANSFORM MILLRACE_MPI_INCLUDES PREPEND -I OUTPUT_VARIABLE includes)
  list(TRANSFORM MILLRACE_MPI_DEFINITIONS PREPEND -D OUTPUT_VARIABLE definitions)
  string(JOIN " " mpi_flags ${includes} ${definitions})
  file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  string(REGEX REPLACE "/$" "" to_prefix ${to_prefix})
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/millrace.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

millrace_install_pkg_config(millrace
  [[-L${libdir}]] [[-Wl,-rpath,${libdir}]] -lmillrace ${MILLRACE_MPI_LIBRARIES})
millrace_install_pkg_config(millrace-static
  [[${libdir}/libmillrace.a]] [[-Wl,-rpath,${libdir}]] ${MILLRACE_DEPENDENCIES})

# The manual page is made from the program's own --help, so that the two cannot differ.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT millrace.1
    COMMAND sh ${CMAKE_CURRENT_LIST_DIR}/manual.sh $<TARGET_FILE:millrace> millrace.1
    DEPENDS millrace cmake/manual.sh cmake/manual.awk cmake/millrace.1.in VERBATIM)
  add_custom_target(manual ALL DEPENDS millrace.1)
  install(FILES ${PROJECT_BINARY_DIR}/millrace.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
