/* Rows that come in any order and leave sorted by key, through a fixed amount of memory. */
#ifndef CRAWL_PILE_H
#define CRAWL_PILE_H

#include "sort/sorted.h"

typedef struct pile {
    size_t memory;
    key_order order;
    buffer held;
    size_t held_count;
    sorter sort;
    scratch file;
    run *runs;
    size_t run_count;
    size_t run_capacity;
} pile;

/* It borrows `folder`. */
pile pile_make(size_t memory, const char *folder);
void pile_free(pile *self);

/* For a record_sink, whose context is the pile. */
bool pile_add(void *context, mr_bytes key, mr_bytes value, failure *why);

/* Hands all rows to `to`, in order. */
bool pile_drain(pile *self, record_sink to, failure *why);

#endif
