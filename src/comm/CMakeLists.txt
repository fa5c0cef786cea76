find_package(MPI REQUIRED COMPONENTS C)
set_target_properties(MPI::MPI_C PROPERTIES IMPORTED_GLOBAL TRUE)

millrace_add_layer(comm SOURCES comm.c exchange.c farewell.c mailbox.c process.c
  LIBRARIES MPI::MPI_C ${CMAKE_DL_LIBS})
