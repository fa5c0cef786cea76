#include "shuffle/map_buffer.h"

#include "base/array.h"
#include "base/quantity.h"
#include "shuffle/block.h"

#define LEAST_SIZE (256 * KIB)
#define MOST_SIZE (256 * MIB)
/* Blocks of about this size keep the cost of their headers near one percent. */
#define BLOCK_SIZE (2 * KIB)

enum {
    BYTES_PER_RECORD_SLOT = 16
};

bool map_buffer_init(map_buffer *pending, map_output *output, uint32_t partitions, size_t memory,
                     failure *why)
{
    *pending = (map_buffer){.output = output, .partitions = partitions};
    size_t size = clamp_u64(partitions * BLOCK_SIZE, LEAST_SIZE, min_u64(memory, MOST_SIZE));
    pending->most_records = size / BYTES_PER_RECORD_SLOT;
    size_t records_size = pending->most_records * sizeof *pending->records;
    size_t totals_size = partitions * sizeof *pending->totals;
    if (!region_ensure(&pending->memory, records_size + totals_size + size, why)) {
        return false;
    }
    pending->records = (buffered_record *)(void *)pending->memory.data;
    pending->totals = (partition_total *)(void *)(pending->memory.data + records_size);
    pending->start = pending->next = pending->memory.data + records_size + totals_size;
    pending->end = pending->start + size;
    return true;
}

void map_buffer_release(map_buffer *pending)
{
    region_free(&pending->memory);
    *pending = (map_buffer){0};
}

static void finish_block(map_buffer *pending, char *block, size_t size, uint32_t records)
{
    block_header header = {pending->segment, pending->split, (uint32_t)(size - sizeof header),
                           records, 0};
    header.checksum = block_checksum(&header, block + sizeof header);
    memcpy(block, &header, sizeof header);
    pending->rows_written += records;
}

/* Returns how many partitions have records. */
static uint32_t total_partitions(map_buffer *pending)
{
    partition_total *totals =
        memset(pending->totals, 0, pending->partitions * sizeof *pending->totals);
    uint32_t used = 0;
    for (const buffered_record *item = pending->records; item < pending->records + pending->count;
         item++) {
        used += totals[item->partition].records++ == 0;
        totals[item->partition].size += item->size;
    }
    return used;
}

/* Turns each partition's size into the place of its first record. */
static void lay_out(map_buffer *pending, const page *fresh)
{
    page_entry *entry = fresh->entries;
    uint32_t end = 0;
    for (uint32_t partition = 0; partition < pending->partitions; partition++) {
        partition_total *total = &pending->totals[partition];
        if (total->records > 0) {
            uint32_t first = end + (uint32_t)sizeof(block_header);
            end = first + total->size;
            total->size = first;
            *entry++ = (page_entry){partition, end};
        }
    }
}

bool map_buffer_flush(map_buffer *pending, failure *why)
{
    if (pending->count == 0) {
        return true;
    }
    page fresh = {.segment = pending->segment, .entry_count = total_partitions(pending)};
    size_t size =
        (size_t)(pending->next - pending->start) + fresh.entry_count * sizeof(block_header);
    if (!map_output_reserve_page(pending->output, &fresh, size, why)) {
        return false;
    }
    lay_out(pending, &fresh);

    const char *from = pending->start;
    partition_total *totals = pending->totals;
    const buffered_record *end = pending->records + pending->count;
    for (const buffered_record *item = pending->records; item < end; item++) {
        buffered_record buffered = *item;
        uint32_t place = totals[buffered.partition].size;
        totals[buffered.partition].size = place + buffered.size;
        copy_field(fresh.blocks + place, from, buffered.size);
        from += buffered.size;
    }

    uint32_t start = 0;
    for (const page_entry *entry = fresh.entries; entry < fresh.entries + fresh.entry_count;
         start = entry++->end) {
        finish_block(pending, fresh.blocks + start, entry->end - start,
                     totals[entry->partition].records);
    }
    pending->next = pending->start;
    pending->count = 0;
    return map_output_add_page(pending->output, &fresh, why);
}

bool map_buffer_add_when_full(map_buffer *pending, uint32_t partition, const record *pair,
                              failure *why)
{
    if (!map_buffer_flush(pending, why)) {
        return false;
    }
    if (map_buffer_has_room(pending, *pair)) {
        map_buffer_append(pending, partition, *pair);
        return true;
    }
    return map_buffer_add_alone(pending, partition, pair, 1, why);
}

bool map_buffer_add_alone(map_buffer *pending, uint32_t partition, const record *pair,
                          uint32_t rows, failure *why)
{
    page alone = {.segment = pending->segment, .entry_count = 1};
    size_t size = sizeof(block_header) + record_size(*pair);
    if (!map_output_reserve_page(pending->output, &alone, size, why)) {
        return false;
    }
    alone.entries[0] = (page_entry){partition, (uint32_t)size};
    record_write(alone.blocks + sizeof(block_header), *pair);
    finish_block(pending, alone.blocks, size, rows);
    return map_output_add_page(pending->output, &alone, why);
}
