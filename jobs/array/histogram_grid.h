/* Adding up the cells of a histogram that may be far larger than memory. Map emits the cells that
 * it has met, keyed by their range of RANGE_CELLS, and reduce holds one range at a time. */
#ifndef JOBS_ARRAY_HISTOGRAM_GRID_H
#define JOBS_ARRAY_HISTOGRAM_GRID_H

#include <millrace/millrace.h>

#define MOST_GRID_CELLS (UINT64_C(1) << 34)

typedef struct grid_counter grid_counter;

/* NULL without memory. */
grid_counter *grid_counter_new(uint64_t cells, bool has_weights, size_t memory);
void grid_counter_free(grid_counter *counter);

/* A cell of -1 is left out. `weights` is read only if the counter has them. */
void grid_counter_add(grid_counter *counter, mr_task *task, const int64_t *cells,
                      const double *weights, size_t count);
void grid_counter_flush(grid_counter *counter, mr_task *task);

/* Emits the tiles of the range with this key: doubles with weights, and else integers. */
void grid_reduce(mr_task *task, uint64_t cells, bool has_weights, mr_bytes key, mr_values *values);

#endif
