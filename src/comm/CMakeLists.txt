find_package(MPI REQUIRED COMPONENTS C)
set_target_properties(MPI::MPI_C PROPERTIES IMPORTED_GLOBAL TRUE)

millrace_add_layer(comm LIBRARIES MPI::MPI_C)
