#include "shuffle/partition_combine.h"

#include "base/array.h"
#include "sort/sorter.h"

enum {
    LEAST_RECORDS = 128 * 1024, /* fewer are sorted within the cache */
    PARTITIONS_TO_SKIP = 16
};

static uint64_t count_records(const block_list *blocks)
{
    uint64_t records = 0;
    for (size_t i = 0; i < blocks->count; i++) {
        records += blocks->items[i].records;
    }
    return records;
}

bool partition_combine_is_worth_it(partition_combine *self, const receive_buffer *received,
                                   const block_list *blocks, size_t memory)
{
    if (self->to_skip > 0) {
        self->to_skip--;
        return false;
    }
    uint64_t records = count_records(blocks);
    return self->how.aggregate != 0 && !received->on_disk && records >= LEAST_RECORDS &&
           received->size <= memory / 8 && records * SORT_BYTES_PER_RECORD <= memory / 8 * 3;
}

/* A total is at most a byte longer than the values it comes from, so the records only shrink. */
static bool keep_pair(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    (void)why;
    partition_combine *self = context;
    char *start = self->memory.data + self->size;
    self->size += (size_t)(record_write(start, (record){key, value}) - start);
    self->count++;
    return true;
}

bool partition_combine_run(partition_combine *self, receive_buffer *received,
                           const block_list *blocks, size_t memory, failure *why)
{
    if (self->table == NULL) {
        self->table = hash_table_new(self->how, memory / 2, (record_sink){keep_pair, self}, why);
    }
    self->size = self->count = 0;
    bool ok = self->table != NULL &&
              (received->size <= self->memory.size ||
               region_ensure(&self->memory, min_u64(2 * received->size, memory / 8), why));
    size_t loaded = 0;
    for (size_t i = 0; ok && i < blocks->count; i++) {
        mr_bytes records;
        ok = receive_buffer_load(received, &blocks->items[i], &loaded, &records, why) &&
             hash_table_add_records(self->table, records, why);
    }
    if (!ok || !hash_table_drain(self->table, why)) {
        partition_combine_release(self);
        return false;
    }
    self->to_skip = self->count > count_records(blocks) / 3 * 2 ? PARTITIONS_TO_SKIP : 0;
    return true;
}

void partition_combine_release(partition_combine *self)
{
    hash_table_free(self->table);
    self->table = NULL;
    region_free(&self->memory);
}
