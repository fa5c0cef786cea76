/* Undoes HDF5's deflate, shuffle and Fletcher-32 filters, some times faster than its own pipeline
 * and outside its lock. */
#ifndef INPUT_ARRAY_CHUNK_FILTERS_H
#define INPUT_ARRAY_CHUNK_FILTERS_H

#include "hdf5/dataset.h"

/* Starts zeroed. */
typedef struct chunk_filters {
    buffer stored; /* the caller fills it */
    buffer spare;
    struct libdeflate_decompressor *inflater;
} chunk_filters;

/* Leaves the chunk's elements in `stored`. A damaged chunk is refused, by a message that lacks the
 * file's name. */
bool chunk_filters_undo(chunk_filters *filters, const dataset_layout *layout, uint32_t skipped,
                        failure *why);

void chunk_filters_free(chunk_filters *filters);

#endif
