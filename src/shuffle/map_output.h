/* A rank's map output, kept until the job ends so that any reducer can be sent its partition again.
 *
 * The compute thread adds pages, which never change, and spills them all when memory is full. The
 * MPI thread names segments and drops those that the master refuses; the shuffle reads the rest. */
#ifndef SHUFFLE_MAP_OUTPUT_H
#define SHUFFLE_MAP_OUTPUT_H

#include "base/buffer.h"
#include "sort/scratch.h"

typedef struct map_output map_output;

map_output *map_output_new(uint32_t partitions, size_t memory, const char *scratch_folder,
                           failure *why);
void map_output_free(map_output *output);

/* Gives the map output's number for the segment that the master calls `id`, new or known. */
bool map_output_name_segment(map_output *output, uint32_t id, uint32_t *segment, failure *why);
void map_output_drop_segment(map_output *output, uint32_t id);
bool map_output_segment_is_dropped(map_output *output, uint32_t segment);

typedef struct page_entry {
    uint32_t partition;
    uint32_t end; /* of its block, within the page's blocks */
} page_entry;

/* At most one block for each partition, in the order of partitions. */
typedef struct page {
    uint32_t segment;
    uint32_t entry_count;
    page_entry *entries;
    char *blocks;
} page;

/* Points the page at room for `entry_count` entries and `size` bytes of blocks, spilling first if
 * need be. Fill it in, then add it. */
bool map_output_reserve_page(map_output *output, page *fresh, size_t size, failure *why);
bool map_output_add_page(map_output *output, const page *filled, failure *why);

/* Moves all pages to the scratch file. */
bool map_output_spill(map_output *output, failure *why);

/* Gives back the memory of map output that has just spilled. */
void map_output_release_memory(map_output *output);
uint64_t map_output_spilled_bytes(const map_output *output);

/* In memory and in scratch. */
uint64_t map_output_bytes(const map_output *output);

/* Where in the scratch file a spill lies. Its bytes mean the same anywhere. */
typedef struct extent {
    uint64_t offset;
    uint64_t size;
} extent;

/* These serve checkpoints and isolated attempts, which keep each segment in spills of its own. */
void map_output_separate_segments(map_output *output);
scratch *map_output_scratch(map_output *output);
bool map_output_list_spills(const map_output *output, uint32_t segment, buffer *extents,
                            failure *why);
bool map_output_adopt_spill(map_output *output, uint32_t segment, extent place, failure *why);

/* Around fork, so that the child gets a consistent copy. */
void map_output_before_fork(map_output *output);
void map_output_after_fork(map_output *output, bool in_child);

/* Between these the shuffle may read, and the compute thread waits to change anything. */
void map_output_begin_reading(map_output *output);
void map_output_end_reading(map_output *output);

/* While reading: whether that may touch the scratch file. */
bool map_output_has_spills(const map_output *output);

/* A place in one partition's blocks. Starts zeroed but for `partition`. */
typedef struct map_output_cursor {
    uint32_t partition;
    size_t next_item; /* spills first, then pages: the order in which they were made */
    extent mixed;     /* of a spill in which some blocks are dropped */
    extent pending;   /* to be read from `memory`, or from scratch where that is NULL */
    const char *memory;
} map_output_cursor;

bool map_output_measure(const map_output *output, uint32_t partition, uint64_t *size, failure *why);
bool map_output_read(const map_output *output, map_output_cursor *place, char *to, size_t size,
                     failure *why);

#endif
