# An HDF5 with the S3 driver, such as Debian's, loads libcurl and 30 more libraries, which takes
# longer than a small job. Our own programs therefore link its archive, which leaves that driver
# out. They export none of it, so a filter plugin still gets the HDF5 that it was linked with.
# libmillrace keeps the shared HDF5, which a user's program may call too.
option(MILLRACE_STATIC_HDF5 "Link libhdf5.a into the programs, where libhdf5.so needs libcurl" ON)
include(CheckCSourceCompiles)

# Replaces libhdf5.so in the list of this name, if its archive is there and links.
function(millrace_prefer_static_hdf5 list)
  if(MILLRACE_STATIC_HDF5 AND HDF5_C_LIBRARY_curl)
    list(TRANSFORM ${list} REPLACE "/libhdf5\\.so$" "/libhdf5.a" OUTPUT_VARIABLE replaced)
    set(CMAKE_REQUIRED_LIBRARIES ${replaced})
    list(FILTER CMAKE_REQUIRED_LIBRARIES EXCLUDE REGEX ::)
    check_c_source_compiles("int H5open(void); int main(void) { return H5open(); }" HAVE_HDF5_ARCHIVE)
    if(HAVE_HDF5_ARCHIVE)
      set(${list} ${replaced} PARENT_SCOPE)
    endif()
  endif()
endfunction()
