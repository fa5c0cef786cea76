#include "shuffle/partition_combine.h"

#include "base/array.h"
#include "sort/sorter.h"

enum {
    LEAST_RECORDS = 128 * 1024, /* fewer are sorted within the cache */
    PARTITIONS_TO_REST = 16
};

static uint64_t count_records(const block_list *pieces)
{
    uint64_t records = 0;
    for (size_t i = 0; i < pieces->count; i++) {
        records += pieces->items[i].records;
    }
    return records;
}

bool partition_combine_is_worth_it(partition_combine *folder, const receive_buffer *box,
                                   const block_list *pieces, size_t memory)
{
    if (folder->resting > 0) {
        folder->resting--;
        return false;
    }
    uint64_t records = count_records(pieces);
    return folder->how.aggregate != 0 && !box->on_disk && records >= LEAST_RECORDS &&
           box->size <= memory / 8 && records * SORT_BYTES_PER_RECORD <= memory / 8 * 3;
}

/* A total is at most a byte longer than the values it comes from, so the records only shrink. */
static bool keep_pair(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    (void)why;
    partition_combine *folder = context;
    char *start = folder->memory.data + folder->size;
    folder->size += (size_t)(record_write(start, (record){key, value}) - start);
    folder->count++;
    return true;
}

bool partition_combine_run(partition_combine *folder, receive_buffer *box, const block_list *pieces,
                           size_t memory, failure *why)
{
    if (folder->folding == NULL) {
        folder->folding =
            hash_table_new(folder->how, memory / 2, (record_sink){keep_pair, folder}, why);
    }
    folder->size = folder->count = 0;
    bool ok = folder->folding != NULL &&
              (box->size <= folder->memory.size ||
               region_ensure(&folder->memory, min_u64(2 * box->size, memory / 8), why));
    size_t loaded = 0;
    for (size_t i = 0; ok && i < pieces->count; i++) {
        mr_bytes records;
        ok = receive_buffer_load(box, &pieces->items[i], &loaded, &records, why) &&
             hash_table_add_records(folder->folding, records, why);
    }
    if (!ok || !hash_table_drain(folder->folding, why)) {
        partition_combine_release(folder);
        return false;
    }
    folder->resting = folder->count > count_records(pieces) / 3 * 2 ? PARTITIONS_TO_REST : 0;
    return true;
}

void partition_combine_release(partition_combine *folder)
{
    hash_table_free(folder->folding);
    folder->folding = NULL;
    region_free(&folder->memory);
}
