/* The inside of map output, shared by its writing and reading halves. */
#ifndef SHUFFLE_MAP_OUTPUT_INTERNAL_H
#define SHUFFLE_MAP_OUTPUT_INTERNAL_H

#include <pthread.h>

#include "base/hash.h"
#include "base/region.h"
#include "shuffle/map_output.h"

/* In the file, a spill is each partition's blocks in turn, then one spill_entry a partition. The
 * entries stay there so that memory does not grow with spills times partitions. */
typedef struct spill {
    extent place;
    uint32_t first_segment;
    uint32_t last_segment;
} spill;

typedef struct spill_entry {
    extent blocks; /* from the start of the spill */
    uint64_t checksum;
} spill_entry;

static inline uint64_t spill_entry_checksum(const spill_entry *entry, uint32_t partition)
{
    return hash_bytes(mr_bytes_of(&entry->blocks, sizeof entry->blocks), partition);
}

typedef struct segment_name {
    uint32_t id;
    bool dropped;
} segment_name;

struct map_output {
    uint32_t partitions;
    size_t memory_limit;
    region memory;
    size_t memory_used;
    scratch file;
    bool separates_segments;

    pthread_mutex_t lock;
    pthread_cond_t reading_ended;
    bool reading;
    page *pages;
    size_t page_count;
    size_t page_capacity;
    spill *spills;
    size_t spill_count;
    size_t spill_capacity;
    segment_name *segments;
    size_t segment_count;
    size_t segment_capacity;
    size_t dropped_count;
};

/* Where the block of a page's entry lies among the page's blocks. */
static inline extent page_block(const page *item, size_t entry)
{
    uint32_t start = entry > 0 ? item->entries[entry - 1].end : 0;
    return (extent){start, item->entries[entry].end - start};
}

#endif
