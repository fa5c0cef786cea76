#include "shuffle/map_buffer.h"

#include "base/array.h"
#include "base/quantity.h"
#include "shuffle/block.h"

#define LEAST_SIZE (256 * KIB)
#define MOST_SIZE (256 * MIB)
/* Pieces of about this size keep the cost of their headers near one percent. */
#define PIECE_SIZE (2 * KIB)

enum {
    BYTES_PER_RECORD_SLOT = 16
};

bool map_buffer_init(map_buffer *stage, map_output *output, uint32_t partitions, size_t memory,
                     failure *why)
{
    *stage = (map_buffer){.output = output, .partitions = partitions};
    size_t size = clamp_u64(partitions * PIECE_SIZE, LEAST_SIZE, min_u64(memory, MOST_SIZE));
    stage->most_records = size / BYTES_PER_RECORD_SLOT;
    size_t records_size = stage->most_records * sizeof *stage->records;
    size_t shares_size = partitions * sizeof *stage->shares;
    if (!region_ensure(&stage->memory, records_size + shares_size + size, why)) {
        return false;
    }
    stage->records = (staged_record *)(void *)stage->memory.data;
    stage->shares = (staged_share *)(void *)(stage->memory.data + records_size);
    stage->start = stage->next = stage->memory.data + records_size + shares_size;
    stage->end = stage->start + size;
    return true;
}

void map_buffer_release(map_buffer *stage)
{
    region_free(&stage->memory);
    *stage = (map_buffer){0};
}

static void finish_piece(const map_buffer *stage, char *piece, size_t size, uint32_t records)
{
    block_header header = {stage->segment, stage->split, (uint32_t)(size - sizeof header), records,
                           0};
    header.checksum = block_checksum(&header, piece + sizeof header);
    memcpy(piece, &header, sizeof header);
}

/* Returns how many partitions have records. */
static uint32_t measure_shares(map_buffer *stage)
{
    staged_share *shares = memset(stage->shares, 0, stage->partitions * sizeof *stage->shares);
    uint32_t used = 0;
    for (const staged_record *item = stage->records; item < stage->records + stage->count; item++) {
        used += shares[item->partition].records++ == 0;
        shares[item->partition].size += item->size;
    }
    return used;
}

/* Turns each share's size into the place of its first record. */
static void lay_out(map_buffer *stage, const page *fresh)
{
    page_entry *entry = fresh->entries;
    uint32_t end = 0;
    for (uint32_t partition = 0; partition < stage->partitions; partition++) {
        staged_share *share = &stage->shares[partition];
        if (share->records > 0) {
            uint32_t first = end + (uint32_t)sizeof(block_header);
            end = first + share->size;
            share->size = first;
            *entry++ = (page_entry){partition, end};
        }
    }
}

bool map_buffer_flush(map_buffer *stage, failure *why)
{
    if (stage->count == 0) {
        return true;
    }
    page fresh = {.segment = stage->segment, .entry_count = measure_shares(stage)};
    size_t size = (size_t)(stage->next - stage->start) + fresh.entry_count * sizeof(block_header);
    if (!map_output_reserve_page(stage->output, &fresh, size, why)) {
        return false;
    }
    lay_out(stage, &fresh);

    const char *from = stage->start;
    staged_share *shares = stage->shares;
    const staged_record *end = stage->records + stage->count;
    for (const staged_record *item = stage->records; item < end; item++) {
        staged_record staged = *item;
        uint32_t place = shares[staged.partition].size;
        shares[staged.partition].size = place + staged.size;
        copy_field(fresh.pieces + place, from, staged.size);
        from += staged.size;
    }

    uint32_t start = 0;
    for (const page_entry *entry = fresh.entries; entry < fresh.entries + fresh.entry_count;
         start = entry++->end) {
        finish_piece(stage, fresh.pieces + start, entry->end - start,
                     shares[entry->partition].records);
    }
    stage->next = stage->start;
    stage->count = 0;
    return map_output_add_page(stage->output, &fresh, why);
}

bool map_buffer_add_when_full(map_buffer *stage, uint32_t partition, const record *pair,
                              failure *why)
{
    if (!map_buffer_flush(stage, why)) {
        return false;
    }
    if (map_buffer_has_room(stage, *pair)) {
        map_buffer_append(stage, partition, *pair);
        return true;
    }
    page alone = {.segment = stage->segment, .entry_count = 1};
    size_t size = sizeof(block_header) + record_size(*pair);
    if (!map_output_reserve_page(stage->output, &alone, size, why)) {
        return false;
    }
    alone.entries[0] = (page_entry){partition, (uint32_t)size};
    record_write(alone.pieces + sizeof(block_header), *pair);
    finish_piece(stage, alone.pieces, size, 1);
    return map_output_add_page(stage->output, &alone, why);
}
