/* Putting tiles in their places, in one NetCDF-4 file. */
#ifndef RESULT_ARRAY_ARRAY_WRITER_H
#define RESULT_ARRAY_ARRAY_WRITER_H

#include "result/array/array_set.h"
#include "result/read/part_reader.h"

/* The rows of `tiles` are a tile's number, and a vector for each array. */
bool array_write_all(const part_merge_request *tiles, const array_set *set, bool compress,
                     const char *path, const provenance *origin, failure *why);

#endif
