/* Records in key order, from a sorter's memory or from a merge. */
#ifndef SORT_SORTED_H
#define SORT_SORTED_H

#include "base/array.h"
#include "base/buffer.h"
#include "sort/merge.h"
#include "sort/run.h"
#include "sort/sorter.h"

typedef struct sorted_records {
    merge *merging; /* or NULL, and then records stay where they are and `repeats_key` is known */
    const char *base;
    const sort_entry *next;
    const sort_entry *end;
    size_t reach; /* how far into a record to prefetch */
} sorted_records;

static inline sorted_records sorted_from_sorter(const sorter *sort)
{
    return (sorted_records){.base = sort->base,
                            .next = sort->entries,
                            .end = sort->entries + sort->count,
                            .reach = min_u64(sort->bytes / (sort->count + 1), 127)};
}

/* False at the end, and on a failure. */
static inline bool sorted_next(sorted_records *records, record *pair, failure *why)
{
    enum {
        PREFETCH_AHEAD = 16
    };
    if (records->merging != NULL) {
        return merge_next(records->merging, pair, why);
    }
    if (records->next == records->end) {
        return false;
    }
    if (records->end - records->next > PREFETCH_AHEAD) {
        const char *coming = records->base + records->next[PREFETCH_AHEAD].offset;
        __builtin_prefetch(coming);
        __builtin_prefetch(coming + records->reach / 2);
        __builtin_prefetch(coming + records->reach);
    }
    *pair = record_at(records->base + records->next++->offset);
    return true;
}

/* Whether the key just read is `before`, which is that of the record before it. */
static inline bool sorted_repeats(const sorted_records *records, mr_bytes key, mr_bytes before)
{
    return records->merging == NULL ? records->next[-1].repeats_key : mr_equal(key, before);
}

/* A key that outlasts the next read, since a merge reuses the memory of its records. */
static inline mr_bytes sorted_keep(const sorted_records *records, mr_bytes key, buffer *copy,
                                   failure *why)
{
    if (records->merging == NULL) {
        return key;
    }
    buffer_clear(copy);
    buffer_append(copy, key.data, key.size);
    buffer_check(copy, why);
    return buffer_bytes(copy);
}

#endif
