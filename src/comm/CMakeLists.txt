find_package(MPI REQUIRED COMPONENTS C)
set_target_properties(MPI::MPI_C PROPERTIES IMPORTED_GLOBAL TRUE)

millrace_add_layer(comm LIBRARIES MPI::MPI_C)

# FindMPI takes the first mpiexec on PATH, even where MPI_C_COMPILER names another MPI.
string(REGEX REPLACE "mpicc([^/]*)$" "mpiexec\\1" launcher "${MPI_C_COMPILER}")
if(launcher STREQUAL MPI_C_COMPILER OR NOT EXISTS "${launcher}")
  set(launcher ${MPIEXEC_EXECUTABLE})
endif()
target_compile_definitions(millrace_comm PRIVATE MILLRACE_LAUNCHER="${launcher}")
