#include "task/dense.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/copy.h"
#include "base/spare_regions.h"
#include "task/groups.h"

enum {
    ENTRY_SIZE = sizeof(uint64_t) + sizeof(uint16_t)
};

/* The record that is being made. Its places are moved up behind its values to send it. */
typedef struct dense_block {
    uint64_t values[MR_DENSE_BLOCK + MR_DENSE_BLOCK / 4];
    uint16_t places[MR_DENSE_BLOCK];
} dense_block;

static bool reserve_table(dense_table *table, failure *why)
{
    size_t blocks = (table->memory_limit - sizeof(dense_block)) /
                    ((sizeof *table->totals + sizeof *table->has_value) * MR_DENSE_BLOCK);
    size_t capacity = blocks * MR_DENSE_BLOCK;
    table->block = table->block != NULL ? table->block : array_new(1, sizeof *table->block, why);
    if (table->block == NULL ||
        !region_reuse(&table->totals_memory, SPARE_DENSE_TOTALS, capacity * sizeof *table->totals,
                      why) ||
        !region_reuse(&table->flags_memory, SPARE_DENSE_FLAGS, capacity, why)) {
        return false;
    }
    table->capacity = capacity;
    table->totals = (uint64_t *)(void *)table->totals_memory.data;
    table->has_value = (uint8_t *)table->flags_memory.data;
    return true;
}

void dense_table_release(dense_table *table)
{
    if (table->end == 0) {
        region_recycle(&table->totals_memory, SPARE_DENSE_TOTALS,
                       table->used * sizeof *table->totals);
        region_recycle(&table->flags_memory, SPARE_DENSE_FLAGS, table->used);
    }
    region_free(&table->totals_memory);
    region_free(&table->flags_memory);
    free(table->block);
    table->block = NULL;
    table->capacity = table->end = table->used = 0;
}

static bool send_block(dense_table *table, uint64_t number, size_t count, failure *why)
{
    dense_block *block = table->block;
    memcpy(block->values + count, block->places, count * sizeof *block->places);
    return count == 0 || table->sink.take(table->sink.context, mr_bytes_of(&number, sizeof number),
                                          mr_bytes_of(block->values, count * ENTRY_SIZE), why);
}

static ALWAYS_INLINE bool add_value(aggregator how, uint64_t *total, uint8_t *has_value,
                                    uint64_t value)
{
    if (how.aggregate != MR_SUM && !*has_value) {
        *total = value;
    }
    *has_value = 1;
    return aggregate_update(how, total, value);
}

/* Returns how many it added: it stops at a key beyond the table, and at an overflow. */
static ALWAYS_INLINE size_t add_values(dense_table *table, aggregator how, const int64_t *keys,
                                       const char *values, size_t count)
{
    uint64_t *totals = table->totals;
    uint8_t *has_value = table->has_value;
    uint64_t capacity = table->capacity;
    uint64_t end = table->end;
    size_t i = 0;
    for (; i < count && (uint64_t)keys[i] < capacity; i++) {
        uint64_t key = (uint64_t)keys[i];
        end = max_u64(end, key + 1);
        if (!add_value(how, &totals[key], &has_value[key], load_u64(values + i * sizeof key))) {
            break;
        }
    }
    table->end = end;
    return i;
}

/* The usual aggregates get loops of their own. */
static size_t add_within(dense_table *table, const int64_t *keys, const char *values, size_t count)
{
    aggregator how = table->how;
    if (how.aggregate == MR_SUM) {
        return how.type == MR_DOUBLE
                   ? add_values(table, (aggregator){MR_SUM, MR_DOUBLE}, keys, values, count)
                   : add_values(table, (aggregator){MR_SUM, MR_INT64}, keys, values, count);
    }
    return how.aggregate == MR_MIN && how.type == MR_INT64
               ? add_values(table, (aggregator){MR_MIN, MR_INT64}, keys, values, count)
               : add_values(table, how, keys, values, count);
}

static bool add_pairs(dense_table *table, const int64_t *keys, const char *values, size_t count,
                      failure *why)
{
    bool ok = table->capacity > 0 || reserve_table(table, why);
    for (size_t i = 0; ok && i < count;) {
        i += add_within(table, keys + i, values + i * sizeof *keys, count - i);
        if (i == count) {
            break;
        }
        if (keys[i] < 0) {
            return fail(why, "the job emitted the key %" PRId64 ", but dense keys start at 0",
                        keys[i]);
        }
        if ((uint64_t)keys[i] < table->capacity) {
            return aggregate_overflowed(why);
        }
        uint64_t number = (uint64_t)keys[i] / MR_DENSE_BLOCK;
        size_t taken = 0;
        for (; i < count && taken < MR_DENSE_BLOCK && (uint64_t)keys[i] / MR_DENSE_BLOCK == number;
             i++, taken++) {
            table->block->values[taken] = load_u64(values + i * sizeof *keys);
            table->block->places[taken] = (uint16_t)(keys[i] % MR_DENSE_BLOCK);
        }
        ok = send_block(table, number, taken, why);
    }
    return ok;
}

bool dense_table_take(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    int64_t number = mr_as_int(key);
    return value.data != NULL ? add_pairs(context, &number, value.data, 1, why)
                              : fail(why, "the job emitted a dense key without a value");
}

void mr_emit_dense(mr_task *task, const int64_t *keys, const void *values, size_t count)
{
    if (task->key_type != MR_INT64 || !type_is_number(task->value_type)) {
        fail(task->why, "mr_emit_dense needs keys that are declared MR_INT64, and numbers");
    } else if (task->dense_table == NULL) {
        for (size_t i = 0; i < count; i++) {
            mr_emit(task, mr_bytes_of(&keys[i], sizeof *keys),
                    mr_bytes_of((const char *)values + i * sizeof *keys, sizeof *keys));
        }
    } else if (!failure_is_set(task->why)) {
        task->rows_emitted += count;
        add_pairs(task->dense_table, keys, values, count, task->why);
    }
}

double *mr_dense_sums(mr_task *task, int64_t first, size_t count)
{
    dense_table *table = task->dense_table;
    if (table == NULL || table->how.aggregate != MR_SUM || table->how.type != MR_DOUBLE ||
        (table->capacity == 0 && !reserve_table(table, task->why)) ||
        (uint64_t)first > table->capacity || count > table->capacity - (uint64_t)first) {
        return NULL;
    }
    table->end = max_u64(table->end, (uint64_t)first + count);
    return (double *)(void *)table->totals + first;
}

bool dense_table_drain(dense_table *table, failure *why)
{
    static const uint64_t NO_VALUES[MR_DENSE_BLOCK];
    table->used = max_u64(table->used, table->end);
    bool ok = true;
    for (size_t first = 0; ok && first < table->end; first += MR_DENSE_BLOCK) {
        uint64_t *totals = table->totals + first;
        uint8_t *has_value = table->has_value + first;
        if (memcmp(has_value, NO_VALUES, MR_DENSE_BLOCK) == 0 &&
            memcmp(totals, NO_VALUES, sizeof NO_VALUES) == 0) {
            continue;
        }
        dense_block *block = table->block;
        size_t count = 0;
        for (size_t place = 0; place < MR_DENSE_BLOCK; place++) {
            uint64_t total = block->values[count] = totals[place];
            block->places[count] = (uint16_t)place;
            count += has_value[place] | (total != 0);
        }
        memset(totals, 0, MR_DENSE_BLOCK * sizeof *totals);
        memset(has_value, 0, MR_DENSE_BLOCK);
        ok = send_block(table, first / MR_DENSE_BLOCK, count, why);
    }
    table->end = ok ? 0 : table->end;
    return ok;
}

typedef struct block_totals {
    uint64_t totals[MR_DENSE_BLOCK];
    uint8_t has_value[MR_DENSE_BLOCK];
} block_totals;

static bool merge_record(aggregator how, block_totals *block, mr_bytes entries, failure *why)
{
    size_t count = entries.size / ENTRY_SIZE;
    const char *places = entries.data + count * sizeof(uint64_t);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        uint16_t place;
        memcpy(&place, places + i * sizeof place, sizeof place);
        place %= MR_DENSE_BLOCK;
        block->has_value[place] = 1;
        ok &= aggregate_update(how, &block->totals[place],
                               load_u64(entries.data + i * sizeof(uint64_t)));
    }
    return ok || aggregate_overflowed(why);
}

static void reduce_block(mr_task *task, int64_t first_key, const block_totals *block)
{
    if (task->job->dense_reduce != NULL) {
        task->job->dense_reduce(task, first_key, block->totals);
        return;
    }
    for (int64_t place = 0; place < MR_DENSE_BLOCK && !mr_should_stop(task); place++) {
        int64_t key = first_key + place;
        if (block->has_value[place]) {
            groups_reduce_total(task, (record){mr_bytes_of(&key, sizeof key),
                                               mr_bytes_of(&block->totals[place], sizeof key)});
        }
    }
}

void dense_reduce(mr_task *task, sorted_records *records)
{
    aggregator how = {task->job->dense_aggregate, task->job->value_type};
    uint64_t identity = aggregate_identity(how);
    block_totals *block = array_new(1, sizeof *block, task->why);
    record next;
    bool more = block != NULL && sorted_next(records, &next, task->why);
    while (more && task_check(task)) {
        int64_t number = mr_as_int(next.key);
        for (size_t place = 0; place < MR_DENSE_BLOCK; place++) {
            block->totals[place] = identity;
        }
        memset(block->has_value, 0, sizeof block->has_value);
        while (more && mr_as_int(next.key) == number) {
            more = merge_record(how, block, next.value, task->why) &&
                   sorted_next(records, &next, task->why);
        }
        if (task_check(task)) {
            reduce_block(task, number * MR_DENSE_BLOCK, block);
        }
    }
    free(block);
}
