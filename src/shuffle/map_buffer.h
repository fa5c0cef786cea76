/* Collects emitted records in a buffer that fits the cache, then deals them into a page. */
#ifndef SHUFFLE_MAP_BUFFER_H
#define SHUFFLE_MAP_BUFFER_H

#include "base/region.h"
#include "record/codec.h"
#include "shuffle/map_output.h"

typedef struct staged_record {
    uint32_t partition;
    uint32_t size;
} staged_record;

/* How much one partition has staged. */
typedef struct staged_share {
    uint32_t size;
    uint32_t records;
} staged_share;

typedef struct map_buffer {
    map_output *output;
    uint32_t partitions;
    uint32_t segment; /* flush before changing these two */
    uint32_t split;

    region memory;
    char *start;
    char *next;
    char *end;
    staged_record *records;
    size_t count;
    size_t most_records;
    staged_share *shares;
} map_buffer;

bool map_buffer_init(map_buffer *stage, map_output *output, uint32_t partitions, size_t memory,
                     failure *why);
void map_buffer_release(map_buffer *stage);

bool map_buffer_flush(map_buffer *stage, failure *why);

/* For map_buffer_add alone. */
bool map_buffer_add_when_full(map_buffer *stage, uint32_t partition, const record *pair,
                              failure *why);

static inline bool map_buffer_has_room(const map_buffer *stage, record pair)
{
    return stage->count < stage->most_records &&
           pair.key.size + pair.value.size + RECORD_MAX_HEADER <=
               (size_t)(stage->end - stage->next);
}

static inline __attribute__((always_inline)) void map_buffer_append(map_buffer *stage,
                                                                    uint32_t partition, record pair)
{
    char *start = stage->next;
    char *end = record_write(start, pair);
    stage->next = end;
    stage->records[stage->count++] = (staged_record){partition, (uint32_t)(end - start)};
}

static inline __attribute__((always_inline)) bool
map_buffer_add(map_buffer *stage, uint32_t partition, record pair, failure *why)
{
    if (__builtin_expect(!map_buffer_has_room(stage, pair), 0)) {
        return map_buffer_add_when_full(stage, partition, &(record){pair.key, pair.value}, why);
    }
    map_buffer_append(stage, partition, pair);
    return true;
}

#endif
