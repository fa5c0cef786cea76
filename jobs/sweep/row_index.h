/* Rows by the hash of their point: a hash table whose chains lie in a scratch file, so that it
 * takes the same memory for any number of rows. An error fails the task. */
#ifndef JOBS_SWEEP_ROW_INDEX_H
#define JOBS_SWEEP_ROW_INDEX_H

#include <millrace/millrace.h>

typedef struct row_index row_index;

typedef struct row_key {
    uint64_t low;
    uint64_t high;
} row_key;

typedef struct indexed_row {
    uint64_t place; /* in the file; 0 for no row */
    uint64_t next;  /* the place of the next in its chain, or 0 */
    row_key key;
    uint64_t size;
    uint32_t failed;
    uint32_t is_taken;
} indexed_row;

row_index *row_index_new(mr_task *task);
void row_index_free(row_index *index);

void row_index_add(row_index *index, row_key key, mr_bytes line, bool failed);

/* Gives the earliest row with this key that was not taken yet. */
indexed_row row_index_take(row_index *index, row_key key);

/* Gives the row that was added after this one; the first, after a zeroed one. */
indexed_row row_index_next(row_index *index, indexed_row row);

/* It lasts until the next call. */
mr_bytes row_index_line(row_index *index, indexed_row row);

#endif
