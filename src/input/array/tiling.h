/* How a file's datasets are cut. The first is covered by a grid of tiles, which splits take in
 * row-major order. A tile holds whole chunks and whole rows, and is read a block at a time. */
#ifndef INPUT_ARRAY_TILING_H
#define INPUT_ARRAY_TILING_H

#include "input/array/alignment.h"

typedef struct tiling {
    /* These do not depend on --memory, so the splits of a checkpoint keep their meaning. */
    uint64_t tile[MOST_DIMENSIONS];
    uint64_t grid[MOST_DIMENSIONS];
    uint64_t count; /* an empty dataset has one tile, for its one empty block */

    uint64_t block; /* the most elements of one */
    uint64_t
        depth; /* the tiles that blocks span along the first axis, if series are preferred; or 0 */
} tiling;

/* Refuses rows that do not fit in the format's size limit, or for some jobs warns of them. */
bool tiling_plan(tiling *plan, const aligned_datasets *all, const input_format *format,
                 note_sink notes, failure *why);

/* How many of a dataset's chunks along each axis are in use at once. */
void tiling_span(const tiling *plan, const aligned_datasets *all, size_t number, uint64_t *span);

#endif
