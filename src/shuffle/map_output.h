/* A rank's map output, kept until the job ends so that any reducer can be fed again.
 *
 * The compute thread adds pages, which never change, and spills them all when memory is full. The
 * MPI thread names segments and drops those that the master refuses; the shuffle reads the rest. */
#ifndef SHUFFLE_MAP_OUTPUT_H
#define SHUFFLE_MAP_OUTPUT_H

#include "base/buffer.h"
#include "sort/scratch.h"

typedef struct store store;

store *store_new(uint32_t partitions, size_t memory, const char *scratch_folder, failure *why);
void store_free(store *output);

/* Gives the store's number for the segment that the master calls `id`, new or known. */
bool store_name_segment(store *output, uint32_t id, uint32_t *segment, failure *why);
void store_drop_segment(store *output, uint32_t id);
bool store_segment_is_dropped(store *output, uint32_t segment);

typedef struct page_entry {
    uint32_t partition;
    uint32_t end; /* of its piece, within the page's pieces */
} page_entry;

/* At most one piece for each partition, in the order of partitions. */
typedef struct page {
    uint32_t segment;
    uint32_t entry_count;
    page_entry *entries;
    char *pieces;
} page;

/* Points the page at room for `entry_count` entries and `size` bytes of pieces, spilling first if
 * need be. Fill it in, then add it. */
bool store_reserve_page(store *output, page *fresh, size_t size, failure *why);
bool store_add_page(store *output, const page *filled, failure *why);

/* Moves all pages to the scratch file. */
bool store_spill(store *output, failure *why);

/* Gives back the memory of a store that has just spilled. */
void store_release_memory(store *output);
uint64_t store_spilled_bytes(const store *output);

/* Where in the scratch file a spill lies. Its bytes mean the same anywhere. */
typedef struct extent {
    uint64_t offset;
    uint64_t size;
} extent;

/* These serve checkpoints and isolated attempts, which keep each segment in spills of its own. */
scratch *store_scratch(store *output);
bool store_list_spills(const store *output, uint32_t segment, buffer *extents, failure *why);
bool store_adopt_spill(store *output, uint32_t segment, extent place, failure *why);

/* Around fork, so that the child gets a store in one piece, and its own. */
void store_before_fork(store *output);
void store_after_fork(store *output, bool in_child);

/* Between these the shuffle may read, and the compute thread waits to change anything. */
void store_begin_reading(store *output);
void store_end_reading(store *output);

/* While reading: whether that may touch the scratch file. */
bool store_has_spills(const store *output);

/* A place in one partition's pieces. Starts zeroed but for `partition`. */
typedef struct store_cursor {
    uint32_t partition;
    size_t next_item; /* spills first, then pages: the order in which they were made */
    extent mixed;     /* of a spill in which some pieces are dropped */
    extent pending;   /* to be read from `memory`, or from scratch where that is NULL */
    const char *memory;
} store_cursor;

bool store_measure(const store *output, uint32_t partition, uint64_t *size, failure *why);
bool store_read(const store *output, store_cursor *place, char *to, size_t size, failure *why);

#endif
