find_package(HDF5 1.10.3 REQUIRED COMPONENTS C)
pkg_check_modules(ZLIB_FOR_HDF5 REQUIRED IMPORTED_TARGET GLOBAL zlib)
pkg_check_modules(LZF REQUIRED IMPORTED_TARGET GLOBAL liblzf)
set(hdf5_libraries ${HDF5_C_LIBRARIES})
if(HDF5_IS_PARALLEL) # its hdf5.h includes mpi.h
  find_package(MPI REQUIRED COMPONENTS C)
  list(APPEND hdf5_libraries ${MPI_C_LIBRARIES})
endif()

millrace_add_layer(result
  SOURCES column_reader.c column_writer.c commit.c dataset.c dataset_attributes.c dataset_check.c
          dataset_matlab.c dataset_names.c dataset_netcdf.c field_reader.c h5_driver.c h5_file.c
          h5_headroom.c h5_input_driver.c h5_lzf.c json_lines.c json_row.c manifest.c merge.c
          merge_plan.c new_file.c number_text.c output.c part.c part_check.c publish.c range.c
          reader.c row_text.c schema.c spill.c stamp.c string_heap.c suffix.c table_attributes.c
          table_reader.c table_sums.c table_writer.c text_reader.c text_writer.c workspace.c
  LIBRARIES ${hdf5_libraries} PkgConfig::LZF PkgConfig::ZLIB_FOR_HDF5 Threads::Threads m)
target_include_directories(millrace_result SYSTEM PRIVATE ${HDF5_INCLUDE_DIRS} ${MPI_C_INCLUDE_DIRS})
