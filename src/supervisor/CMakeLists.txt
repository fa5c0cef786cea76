millrace_add_layer(supervisor LIBRARIES ${CMAKE_DL_LIBS})

# Only the header is used: the library must be the one that MPI loads, so it is found at run time.
option(MILLRACE_PMIX "After a loss, detach from the launcher through PMIx where it is found" ON)
pkg_check_modules(PMIX QUIET pmix)
find_path(PMIX_INCLUDE_DIR pmix.h HINTS ${PMIX_INCLUDE_DIRS})
if(MILLRACE_PMIX AND PMIX_INCLUDE_DIR)
  target_include_directories(millrace_supervisor SYSTEM PRIVATE ${PMIX_INCLUDE_DIR})
  target_compile_definitions(millrace_supervisor PRIVATE HAVE_PMIX)
else()
  message(WARNING "Building without pmix.h (libpmix-dev). A job that loses a rank will end by "
    "MPI_Abort, and if the loss follows the commit, mpirun may exit 1 though the result is whole.")
endif()
