/* Turning the rows that hold tiles into runs of cells. */
#ifndef RESULT_ARRAY_ARRAY_TILES_H
#define RESULT_ARRAY_ARRAY_TILES_H

#include "result/array/array_set.h"
#include "result/read/part_reader.h"

/* Gets each tiled array's cells in order. */
typedef struct cell_sink {
    bool (*take)(void *context, size_t item, uint64_t first, size_t count, const void *cells,
                 failure *why);
    void *context;
} cell_sink;

static inline uint64_t array_set_cells(const array_set *set)
{
    return shape_volume(set->items->dimensions, set->items->shape);
}

/* NetCDF has no half precision. */
static inline mr_element stored_element(const mr_variable *tiled)
{
    return tiled->element == MR_F16 ? MR_F32 : tiled->element;
}

bool cells_exceed_int64(mr_element element, const void *cells, size_t count);

/* Gives the tiles from `first` up to `end`, or to the last, with an empty one for each that no row
 * has. The rows may have no others. */
bool array_tiles_write(const part_merge_request *tiles, const array_set *set, uint64_t first,
                       uint64_t end, cell_sink sink, failure *why);

#endif
