/* Reading one partition's blocks from spills and pages, without the dropped segments. */
#include "shuffle/map_output_internal.h"

#include "base/array.h"
#include "base/quantity.h"
#include "shuffle/block.h"

static void enter_page(const map_output *output, const page *item, map_output_cursor *place)
{
    /* Most pages lack few partitions, which leaves little to search. */
    size_t absent = output->partitions - item->entry_count;
    size_t low = place->partition - min_u64(place->partition, absent);
    for (size_t high = min_u64(item->entry_count, place->partition); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (item->entries[middle].partition < place->partition) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low < item->entry_count && item->entries[low].partition == place->partition &&
        !output->segments[item->segment].dropped) {
        place->memory = item->blocks;
        place->pending = page_block(item, low);
    }
}

static bool enter_spill(const map_output *output, const spill *item, map_output_cursor *place,
                        failure *why)
{
    size_t dropped = 0;
    for (size_t i = item->first_segment; output->dropped_count > 0 && i <= item->last_segment;
         i++) {
        dropped += output->segments[i].dropped;
    }
    if (dropped > item->last_segment - item->first_segment) {
        return true;
    }
    spill_entry entry;
    uint64_t from_end = (uint64_t)(output->partitions - place->partition) * sizeof entry;
    if (!scratch_read_at(&output->file, &entry, sizeof entry,
                         item->place.offset + item->place.size - from_end, why)) {
        return false;
    }
    if (entry.checksum != spill_entry_checksum(&entry, place->partition)) {
        return scratch_damaged(output->file.folder, why);
    }
    entry.blocks.offset += item->place.offset;
    *(dropped > 0 ? &place->mixed : &place->pending) = entry.blocks;
    return true;
}

/* No reducer will check a block that is left out, and damage could make a wanted one look so. */
static bool check_dropped_block(const map_output *output, const block_header *header,
                                uint64_t offset, failure *why)
{
    char chunk[16 * KIB];
    checksum *sum = checksum_new(why);
    bool ok = sum != NULL;
    for (size_t done = 0; ok && done < header->size; done += sizeof chunk) {
        size_t step = min_u64(sizeof chunk, header->size - done);
        ok = scratch_read_at(&output->file, chunk, step, offset + done, why);
        checksum_add(sum, chunk, ok ? step : 0);
    }
    ok = ok && ((checksum_value(sum) ^ block_header_hash(header)) == header->checksum ||
                scratch_damaged(output->file.folder, why));
    checksum_free(sum);
    return ok;
}

static bool take_mixed_block(const map_output *output, map_output_cursor *place, failure *why)
{
    block_header header;
    if (!scratch_read_at(&output->file, &header, sizeof header, place->mixed.offset, why)) {
        return false;
    }
    uint64_t size = sizeof header + header.size;
    if (size > place->mixed.size || header.segment >= output->segment_count) {
        return scratch_damaged(output->file.folder, why);
    }
    if (!output->segments[header.segment].dropped) {
        place->pending = (extent){place->mixed.offset, size};
    } else if (!check_dropped_block(output, &header, place->mixed.offset + sizeof header, why)) {
        return false;
    }
    place->mixed.offset += size;
    place->mixed.size -= size;
    return true;
}

/* Leaves nothing pending only at the end. */
static bool find_pending(const map_output *output, map_output_cursor *place, failure *why)
{
    bool ok = true;
    while (ok && place->pending.size == 0) {
        size_t item = place->next_item;
        if (place->mixed.size > 0) {
            ok = take_mixed_block(output, place, why);
        } else if (item < output->spill_count) {
            ok = enter_spill(output, &output->spills[place->next_item++], place, why);
        } else if (item < output->spill_count + output->page_count) {
            enter_page(output, &output->pages[place->next_item++ - output->spill_count], place);
        } else {
            break;
        }
    }
    return ok;
}

bool map_output_has_spills(const map_output *output)
{
    return output->spill_count > 0;
}

bool map_output_measure(const map_output *output, uint32_t partition, uint64_t *size, failure *why)
{
    map_output_cursor place = {.partition = partition};
    *size = 0;
    do {
        place.pending.size = 0;
        if (!find_pending(output, &place, why)) {
            return false;
        }
        *size += place.pending.size;
    } while (place.pending.size > 0);
    return true;
}

/* A block is short and far from the last, so the CPU's own prefetching comes too late. */
static void prefetch_next_block(const map_output *output, const map_output_cursor *place)
{
    enum {
        CACHE_LINE = 64,
        MOST_PREFETCHED = 1 * KIB
    };
    size_t next_page = place->next_item - output->spill_count;
    map_output_cursor ahead = {.partition = place->partition};
    if (next_page < output->page_count) {
        enter_page(output, &output->pages[next_page], &ahead);
    }
    for (size_t at = 0; at < min_u64(ahead.pending.size, MOST_PREFETCHED); at += CACHE_LINE) {
        __builtin_prefetch(ahead.memory + ahead.pending.offset + at);
    }
}

bool map_output_read(const map_output *output, map_output_cursor *place, char *to, size_t size,
                     failure *why)
{
    while (size > 0) {
        if (!find_pending(output, place, why)) {
            return false;
        }
        size_t step = min_u64(size, place->pending.size);
        if (step == 0) {
            return scratch_damaged(output->file.folder, why);
        }
        if (place->memory != NULL) {
            prefetch_next_block(output, place);
            memcpy(to, place->memory + place->pending.offset, step);
        } else if (!scratch_read_at(&output->file, to, step, place->pending.offset, why)) {
            return false;
        }
        place->pending.offset += step;
        place->pending.size -= step;
        to += step;
        size -= step;
    }
    return true;
}
