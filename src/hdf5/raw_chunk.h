/* Reading a chunk as it is stored, which HDF5 2.0 spells differently. */
#ifndef HDF5_RAW_CHUNK_H
#define HDF5_RAW_CHUNK_H

#include <hdf5.h>
#include <stdbool.h>

static inline bool h5_read_raw_chunk(hid_t id, const hsize_t *corner, uint32_t *skipped_filters,
                                     void *data, size_t size)
{
#if H5_VERSION_GE(2, 0, 0)
    size_t needed = size;
    return H5Dread_chunk2(id, H5P_DEFAULT, corner, skipped_filters, data, &needed) >= 0 &&
           needed == size;
#else
    (void)size;
    return H5Dread_chunk(id, H5P_DEFAULT, corner, skipped_filters, data) >= 0;
#endif
}

#endif
