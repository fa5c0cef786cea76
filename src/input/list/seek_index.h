/* Making large compressed files splittable, before the splits are planned.
 *
 * All ranks scan ranges of those files for their frames. A file whose frames line up gets an index
 * of seek points, and is from then on read as if it were unpacked. Any other stays whole, unless it
 * is most of the input: then it is a stream, whose splits one rank unpacks for the others. */
#ifndef INPUT_LIST_SEEK_INDEX_H
#define INPUT_LIST_SEEK_INDEX_H

#include "input/input.h"

/* With the files, these decide the outcome. */
typedef struct index_settings {
    uint64_t split_size;
    uint64_t rank_share; /* a file that is small beside this is not worth splitting */
    uint64_t memory;     /* bounds the size and the number of a stream's splits; 0 for no stream */
} index_settings;

typedef struct indexer indexer;

/* Reads the start of each large compressed file. Borrows `files` and `format`. */
indexer *indexer_new(input_list *files, const input_format *format, index_settings settings,
                     failure *why);
void indexer_free(indexer *self);

/* The ranges to scan with PRESCAN_FRAMES; there may be none. The plan borrows the indexer. */
split_plan *indexer_plan(const indexer *self, failure *why);

/* Takes the answer of each of that plan's splits, in their order. */
bool indexer_take(indexer *self, const split_plan *plan, uint32_t split, mr_bytes answer,
                  failure *why);

/* Changes the list. */
bool indexer_finish(indexer *self, failure *why);

bool split_plan_has_stream(const split_plan *plan);
bool split_plan_is_of_stream(const split_plan *plan, uint32_t split);

/* Appends to a split of a stream its unpacked bytes, with a margin on each side. A split that lacks
 * them can still be read, but its reader must unpack all that comes before. */
bool split_reader_add_chunk(split_reader *reader, buffer *split, const atomic_bool *cancelled,
                            failure *why);

/* Gives back the memory that it holds of compressed files. Accepts NULL. */
void split_reader_release_memory(split_reader *reader);

#endif
