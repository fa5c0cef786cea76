/* Rows that come in any order and leave sorted by key, through a fixed amount of memory. */
#ifndef APPS_CRAWL_ROW_SORTER_H
#define APPS_CRAWL_ROW_SORTER_H

#include "sort/sorted.h"

typedef struct row_sorter {
    size_t memory;
    key_order order;
    buffer buffered;
    size_t buffered_count;
    sorter sort;
    scratch file;
    run *runs;
    size_t run_count;
    size_t run_capacity;
} row_sorter;

/* It borrows `folder`. */
row_sorter row_sorter_make(size_t memory, const char *folder);
void row_sorter_free(row_sorter *self);

/* For a record_sink, whose context is the row_sorter. */
bool row_sorter_add(void *context, mr_bytes key, mr_bytes value, failure *why);

/* Hands all rows to `to`, in order. */
bool row_sorter_drain(row_sorter *self, record_sink to, failure *why);

#endif
