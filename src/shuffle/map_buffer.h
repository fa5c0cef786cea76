/* Collects emitted records in a cache-sized buffer, then writes them to a page by partition. */
#ifndef SHUFFLE_MAP_BUFFER_H
#define SHUFFLE_MAP_BUFFER_H

#include "base/region.h"
#include "record/codec.h"
#include "shuffle/map_output.h"

typedef struct buffered_record {
    uint32_t partition;
    uint32_t size;
} buffered_record;

/* How much one partition has in the buffer. */
typedef struct partition_total {
    uint32_t size;
    uint32_t records;
} partition_total;

typedef struct map_buffer {
    map_output *output;
    uint32_t partitions;
    uint32_t segment; /* flush before changing these two */
    uint32_t split;
    uint64_t rows_written; /* to pages */

    region memory;
    char *start;
    char *next;
    char *end;
    buffered_record *records;
    size_t count;
    size_t most_records;
    partition_total *totals;
} map_buffer;

bool map_buffer_init(map_buffer *pending, map_output *output, uint32_t partitions, size_t memory,
                     failure *why);
void map_buffer_release(map_buffer *pending);

bool map_buffer_flush(map_buffer *pending, failure *why);

/* Gives a record a page of its own, where it counts as this many rows. Flush first. */
bool map_buffer_add_alone(map_buffer *pending, uint32_t partition, const record *pair,
                          uint32_t rows, failure *why);

/* For map_buffer_add alone. */
bool map_buffer_add_when_full(map_buffer *pending, uint32_t partition, const record *pair,
                              failure *why);

static inline bool map_buffer_has_room(const map_buffer *pending, record pair)
{
    return pending->count < pending->most_records &&
           pair.key.size + pair.value.size + RECORD_MAX_HEADER <=
               (size_t)(pending->end - pending->next);
}

static inline __attribute__((always_inline)) void map_buffer_append(map_buffer *pending,
                                                                    uint32_t partition, record pair)
{
    char *start = pending->next;
    char *end = record_write(start, pair);
    pending->next = end;
    pending->records[pending->count++] = (buffered_record){partition, (uint32_t)(end - start)};
}

static inline __attribute__((always_inline)) bool
map_buffer_add(map_buffer *pending, uint32_t partition, record pair, failure *why)
{
    if (__builtin_expect(!map_buffer_has_room(pending, pair), 0)) {
        return map_buffer_add_when_full(pending, partition, &(record){pair.key, pair.value}, why);
    }
    map_buffer_append(pending, partition, pair);
    return true;
}

#endif
