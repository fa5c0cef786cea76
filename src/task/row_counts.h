/* How many rows go into and out of each phase. */
#ifndef TASK_ROW_COUNTS_H
#define TASK_ROW_COUNTS_H

#include <stddef.h>
#include <stdint.h>

typedef enum row_count {
    ROWS_READ, /* these two are of the job's input files alone */
    ROWS_AFTER_WHERE,
    ROWS_MAP_IN,
    ROWS_MAP_OUT,
    ROWS_SHUFFLED,
    ROWS_REDUCE_IN,
    ROWS_REDUCE_OUT,
    ROW_COUNTS
} row_count;

typedef struct row_counts {
    uint64_t of[ROW_COUNTS];
} row_counts;

static inline void row_counts_add(row_counts *sums, const row_counts *more)
{
    for (size_t i = 0; i < ROW_COUNTS; i++) {
        sums->of[i] += more->of[i];
    }
}

#endif
