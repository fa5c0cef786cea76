/* The hash combiner. Keys are hashed and their slots prefetched a batch at a time, then combined.
 * When its memory is full it hands all that it holds to a sink and starts again; where keys seldom
 * repeat it lets them pass. The sink gets values as aggregate_pack or, for rows,
 * aggregate_list_pack makes them. */
#ifndef COMBINE_HASH_TABLE_H
#define COMBINE_HASH_TABLE_H

#include "combine/aggregate.h"
#include "combine/aggregate_list.h"
#include "record/row_codec.h"

typedef struct hash_table hash_table;

hash_table *hash_table_new(aggregator how, size_t memory, record_sink sink, failure *why);
void hash_table_free(hash_table *table);

/* Says what share of all its input, from 0 to 1, it has been given so far. */
void hash_table_set_progress(hash_table *table, double share);

bool hash_table_add(hash_table *table, mr_bytes key, uint64_t value, failure *why);

/* Takes encoded records, end to end, whose values are as the sink gets them. */
bool hash_table_add_records(hash_table *table, mr_bytes records, failure *why);

static inline bool span_is_within(mr_span span, mr_bytes text, failure *why)
{
    return (span.start <= span.end && span.end <= text.size) ||
           fail(why, "mr_emit_spans was given a span outside its text");
}

bool hash_table_add_spans(hash_table *table, mr_bytes text, const mr_span *keys, size_t count,
                          uint64_t value, failure *why);

/* A table that takes rows, and keeps the states of all of `list` for each key. It borrows the list.
 * States, or a record of them, of more than `size_limit` bytes are refused. */
hash_table *hash_table_for_rows(const aggregate_list *list, size_t memory, size_t size_limit,
                                record_sink sink, failure *why);

/* `keys` are the batch's, and `place` is that of its first row. */
bool hash_table_add_rows(hash_table *table, const encoded_fields *keys, const mr_batch *batch,
                         row_place place, failure *why);

/* Both leave it empty. Discarding also gives its memory back, until it is next used. */
bool hash_table_drain(hash_table *table, failure *why);
void hash_table_discard(hash_table *table);

#endif
