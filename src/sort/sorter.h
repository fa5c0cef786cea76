/* A stable sort of records in memory. It moves (key prefix, offset) pairs, never the records. */
#ifndef SORT_SORTER_H
#define SORT_SORTER_H

#include "base/region.h"
#include "record/order.h"

typedef struct sort_entry {
    uint64_t prefix;
    uint32_t offset; /* of the record, from the sorter's base */
    union {
        uint32_t tail;    /* while sorting: the key's next bytes, to spare fetching short keys */
        bool repeats_key; /* once sorted: it has the key of the entry before it */
    };
} sort_entry;

/* The memory that sorting takes for each record. */
#define SORT_BYTES_PER_RECORD (2 * sizeof(sort_entry))

/* Starts zeroed, and keeps its memory from one sort to the next. */
typedef struct sorter {
    const key_order *order;
    const char *base;
    sort_entry *entries;
    size_t count;
    size_t capacity;
    size_t bytes; /* of the records */
    region memory;
} sorter;

/* Starts a sort of up to `capacity` records that lie within 4 GiB of `base`. */
bool sorter_begin(sorter *sort, const key_order *order, const char *base, size_t capacity,
                  failure *why);

/* Adds records that lie end to end. Equal keys keep the order in which they were added. */
bool sorter_add(sorter *sort, mr_bytes records, failure *why);

void sorter_sort(sorter *sort);
void sorter_release(sorter *sort);

#endif
