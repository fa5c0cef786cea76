find_package(HDF5 1.10.3 REQUIRED COMPONENTS C)
pkg_check_modules(ZLIB_FOR_HDF5 REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(LZF REQUIRED IMPORTED_TARGET GLOBAL liblzf)
set(hdf5_libraries ${HDF5_C_LIBRARIES})
if(HDF5_IS_PARALLEL) # its hdf5.h includes mpi.h
  find_package(MPI REQUIRED COMPONENTS C)
  list(APPEND hdf5_libraries ${MPI_C_LIBRARIES})
endif()

millrace_add_layer(hdf5
  LIBRARIES ${hdf5_libraries} PkgConfig::LZF PkgConfig::ZLIB_FOR_HDF5 Threads::Threads m)
target_include_directories(millrace_hdf5 SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS} ${MPI_C_INCLUDE_DIRS})
