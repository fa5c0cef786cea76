#include "shuffle/partition_sort.h"

#include <stdlib.h>

#include "base/array.h"
#include "shuffle/block.h"

/* Sorts as many blocks from `*next` on as fit, and at least one. */
static bool sort_batch(partition_sort *sort, receive_buffer *received, const key_order *order,
                       size_t memory, size_t *next, failure *why)
{
    const received_block *blocks = sort->blocks.items;
    size_t first = *next;
    size_t records = 0;
    for (uint64_t bytes = 0; *next < sort->blocks.count; (*next)++) {
        bytes += sizeof(block_header) + blocks[*next].size;
        size_t more_records = records + blocks[*next].records;
        if (*next > first &&
            (bytes > received->memory_limit || more_records * SORT_BYTES_PER_RECORD > memory)) {
            break;
        }
        records = more_records;
    }
    bool ok = (first == *next || receive_buffer_begin_loading(received, &blocks[first], why)) &&
              sorter_begin(&sort->in_memory, order, received->memory.data, records, why);
    size_t loaded = 0;
    for (size_t i = first; ok && i < *next; i++) {
        mr_bytes block;
        ok = receive_buffer_load(received, &blocks[i], &loaded, &block, why) &&
             sorter_add(&sort->in_memory, block, why);
    }
    if (ok) {
        sorter_sort(&sort->in_memory);
    }
    return ok;
}

static bool write_run(partition_sort *sort, run *written, failure *why)
{
    run_writer writer = {.file = &sort->runs_file};
    sorted_records records = sorted_from_sorter(&sort->in_memory);
    bool ok = true;
    for (record pair; ok && sorted_next(&records, &pair, why);) {
        ok = run_writer_add(&writer, pair, why);
    }
    ok = ok && run_writer_end(&writer, written, why);
    run_writer_free(&writer);
    return ok;
}

/* The first batch is sorted already. */
static bool sort_through_runs(partition_sort *sort, receive_buffer *received,
                              const key_order *order, size_t memory, size_t next, failure *why)
{
    run *runs = NULL;
    size_t count = 0;
    size_t capacity = 0;
    bool ok = true;
    while (ok) {
        run *grown = array_grow(runs, &capacity, count + 1, sizeof *runs, why);
        runs = grown != NULL ? grown : runs;
        ok = grown != NULL && write_run(sort, &runs[count++], why);
        if (next == sort->blocks.count) {
            break;
        }
        ok = ok && sort_batch(sort, received, order, memory, &next, why);
    }
    if (ok) {
        sorter_release(&sort->in_memory);
        receive_buffer_release(received);
        sort->merging = merge_open(&sort->runs_file, runs, count, order, memory, why);
    }
    free(runs);
    return sort->merging != NULL;
}

bool partition_sort_make_room(const receive_buffer *received, map_output *output, failure *why)
{
    block_list blocks = {0};
    bool ok = !received->on_disk || receive_buffer_list(received, &blocks, why);
    uint64_t largest = 0;
    for (size_t i = 0; i < blocks.count; i++) {
        largest = max_u64(largest, blocks.items[i].size);
    }
    free(blocks.items);
    if (!ok || largest <= received->memory_limit / 2) {
        return ok;
    }
    if (!map_output_spill(output, why)) {
        return false;
    }
    map_output_release_memory(output);
    return true;
}

static bool combine_and_sort(partition_sort *sort, receive_buffer *received, const key_order *order,
                             size_t memory, failure *why)
{
    partition_combine *combine = &sort->combine;
    if (combine->table == NULL) {
        sorter_release(
            &sort->in_memory); /* it may hold all the memory, from an earlier partition */
    }
    bool ok = partition_combine_run(combine, received, &sort->blocks, memory, why) &&
              sorter_begin(&sort->in_memory, order, combine->memory.data, combine->count, why) &&
              sorter_add(&sort->in_memory, mr_bytes_of(combine->memory.data, combine->size), why);
    if (ok) {
        sorter_sort(&sort->in_memory);
    }
    return ok;
}

bool partition_sort_begin(partition_sort *sort, receive_buffer *received, const key_order *order,
                          size_t memory, sorted_records *records, failure *why)
{
    sort->runs_file = scratch_in(received->file.folder);
    if (!receive_buffer_list(received, &sort->blocks, why)) {
        return false;
    }
    if (partition_combine_is_worth_it(&sort->combine, received, &sort->blocks, memory)) {
        bool ok = combine_and_sort(sort, received, order, memory, why);
        *records = sorted_from_sorter(&sort->in_memory);
        return ok;
    }
    partition_combine_release(&sort->combine);
    size_t next = 0;
    if (!sort_batch(sort, received, order, memory, &next, why)) {
        return false;
    }
    if (next == sort->blocks.count) {
        *records = sorted_from_sorter(&sort->in_memory);
        return true;
    }
    bool ok = sort_through_runs(sort, received, order, memory, next, why);
    *records = (sorted_records){.merging = sort->merging};
    return ok;
}

uint64_t partition_sort_end(partition_sort *sort)
{
    uint64_t spilled = sort->runs_file.size;
    merge_close(sort->merging);
    sort->merging = NULL;
    scratch_close(&sort->runs_file);
    return spilled;
}

void partition_sort_release(partition_sort *sort)
{
    partition_combine_release(&sort->combine);
    sorter_release(&sort->in_memory);
    free(sort->blocks.items);
    sort->blocks = (block_list){0};
}
