/* Putting tiles in their places, in one NetCDF-4 file. */
#ifndef RESULT_ARRAY_ARRAY_WRITER_H
#define RESULT_ARRAY_ARRAY_WRITER_H

#include "hdf5/file.h"
#include "result/array/array_set.h"
#include "result/read/part_reader.h"

/* The rows of `tiles` are a tile's number, and a vector for each array. */
bool array_write_all(const part_merge_request *tiles, const array_set *set, bool compress,
                     const char *path, const provenance *origin, failure *why);

/* Each has an entry for each item of the set. */
typedef struct array_totals {
    uint64_t *sums;
    bool *exceeds_int64;
} array_totals;

/* Writes all but the cells of the tiled arrays and the manifest. Appends where the cells belong,
 * as h5_array_create does, and sets the totals of the other items. */
bool array_write_outline(const array_set *set, const char *path, buffer *places,
                         array_totals totals, failure *why);
bool array_describe(const h5_file *file, const array_set *set, array_totals totals, bool compress,
                    const provenance *origin, failure *why);

#endif
