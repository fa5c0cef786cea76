#include "shuffle/map_output_internal.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/spare_regions.h"

map_output *map_output_new(uint32_t partitions, size_t memory, const char *scratch_folder,
                           failure *why)
{
    map_output *output = array_new(1, sizeof *output, why);
    if (output != NULL) {
        *output = (map_output){.partitions = partitions,
                               .memory_limit = memory,
                               .file = scratch_in(scratch_folder),
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .reading_ended = PTHREAD_COND_INITIALIZER};
    }
    return output;
}

void map_output_free(map_output *output)
{
    if (output != NULL) {
        region_recycle(&output->memory, SPARE_MAP_OUTPUT, output->memory_used);
        scratch_close(&output->file);
        free(output->pages);
        free(output->spills);
        free(output->segments);
        free(output);
    }
}

bool map_output_name_segment(map_output *output, uint32_t id, uint32_t *segment, failure *why)
{
    pthread_mutex_lock(&output->lock);
    /* A rank fills one segment at a time, so only the last can come again. */
    bool ok = (output->segment_count > 0 && output->segments[output->segment_count - 1].id == id) ||
              ARRAY_APPEND(output->segments, output->segment_count, output->segment_capacity,
                           (segment_name){.id = id}, why);
    *segment = (uint32_t)output->segment_count - 1;
    pthread_mutex_unlock(&output->lock);
    return ok;
}

void map_output_drop_segment(map_output *output, uint32_t id)
{
    pthread_mutex_lock(&output->lock);
    /* It is nearly always one of the latest. */
    for (size_t i = output->segment_count; i-- > 0;) {
        if (output->segments[i].id == id) {
            output->dropped_count += !output->segments[i].dropped;
            output->segments[i].dropped = true;
            break;
        }
    }
    pthread_mutex_unlock(&output->lock);
}

bool map_output_segment_is_dropped(map_output *output, uint32_t segment)
{
    pthread_mutex_lock(&output->lock);
    bool dropped = output->segments[segment].dropped;
    pthread_mutex_unlock(&output->lock);
    return dropped;
}

void map_output_begin_reading(map_output *output)
{
    pthread_mutex_lock(&output->lock);
    output->reading = true;
    pthread_mutex_unlock(&output->lock);
}

void map_output_end_reading(map_output *output)
{
    pthread_mutex_lock(&output->lock);
    output->reading = false;
    pthread_cond_broadcast(&output->reading_ended);
    pthread_mutex_unlock(&output->lock);
}

static void lock_for_change(map_output *output)
{
    pthread_mutex_lock(&output->lock);
    while (output->reading) {
        pthread_cond_wait(&output->reading_ended, &output->lock);
    }
}

void map_output_before_fork(map_output *output)
{
    pthread_mutex_lock(&output->lock);
}

void map_output_after_fork(map_output *output, bool in_child)
{
    if (in_child) {
        output->reading = false;
    }
    pthread_mutex_unlock(&output->lock);
}

bool map_output_reserve_page(map_output *output, page *fresh, size_t size, failure *why)
{
    size_t entries_size = fresh->entry_count * sizeof(page_entry);
    size_t needed = divide_up(entries_size + size, sizeof(uint64_t)) * sizeof(uint64_t);
    size_t overhead = output->page_capacity * sizeof(page);
    if (output->memory_used + overhead + needed > output->memory_limit &&
        !map_output_spill(output, why)) {
        return false;
    }
    if (!region_reuse(&output->memory, SPARE_MAP_OUTPUT, max_u64(output->memory_limit, needed),
                      why)) {
        return false;
    }
    char *room = output->memory.data + output->memory_used;
    output->memory_used += needed;
    fresh->entries = (page_entry *)(void *)room;
    fresh->blocks = room + entries_size;
    return true;
}

bool map_output_add_page(map_output *output, const page *filled, failure *why)
{
    lock_for_change(output);
    bool ok = ARRAY_APPEND(output->pages, output->page_count, output->page_capacity, *filled, why);
    pthread_mutex_unlock(&output->lock);
    return ok;
}

/* The spill replaces the first `pages` pages. */
static bool add_spill(map_output *output, spill made, size_t pages, failure *why)
{
    lock_for_change(output);
    bool ok = made.place.size == 0 ||
              ARRAY_APPEND(output->spills, output->spill_count, output->spill_capacity, made, why);
    if (ok && pages > 0) {
        output->page_count -= pages;
        memmove(output->pages, output->pages + pages, output->page_count * sizeof(page));
    }
    pthread_mutex_unlock(&output->lock);
    return ok;
}

/* A page that goes into a spill, and how far it has gone. */
typedef struct page_walk {
    const page *item;
    uint32_t next_entry;
} page_walk;

static bool write_spill(map_output *output, page_walk *walks, size_t count, failure *why)
{
    scratch *file = &output->file;
    uint64_t start = file->size;
    spill_entry *entries = array_new(output->partitions, sizeof *entries, why);
    bool ok = entries != NULL;
    for (uint32_t partition = 0; ok && partition < output->partitions; partition++) {
        spill_entry *entry = &entries[partition];
        entry->blocks.offset = file->size - start;
        for (page_walk *walk = walks; ok && walk < walks + count; walk++) {
            const page *item = walk->item;
            if (walk->next_entry < item->entry_count &&
                item->entries[walk->next_entry].partition == partition) {
                extent block = page_block(item, walk->next_entry++);
                ok = scratch_append(file, item->blocks + block.offset, block.size, why);
            }
        }
        entry->blocks.size = file->size - start - entry->blocks.offset;
        entry->checksum = spill_entry_checksum(entry, partition);
    }
    ok = ok && scratch_append(file, entries, output->partitions * sizeof *entries, why) &&
         scratch_flush(file, why);
    free(entries);
    if (!ok) {
        scratch_rewind(file, start);
    }
    return ok;
}

static bool spill_first_pages(map_output *output, size_t pages, failure *why)
{
    page_walk *walks = array_new(pages, sizeof *walks, why);
    if (walks == NULL) {
        return false;
    }
    size_t count = 0;
    for (size_t i = 0; i < pages; i++) {
        if (!map_output_segment_is_dropped(output, output->pages[i].segment)) {
            walks[count++].item = &output->pages[i];
        }
    }
    spill made = {.place.offset = output->file.size};
    bool ok = true;
    if (count > 0) {
        ok = write_spill(output, walks, count, why);
        made.place.size = output->file.size - made.place.offset;
        made.first_segment = walks[0].item->segment;
        made.last_segment = walks[count - 1].item->segment;
    }
    free(walks);
    return ok && add_spill(output, made, pages, why);
}

bool map_output_spill(map_output *output, failure *why)
{
    while (output->page_count > 0) {
        size_t pages = output->separates_segments ? 1 : output->page_count;
        while (pages < output->page_count &&
               output->pages[pages].segment == output->pages[0].segment) {
            pages++;
        }
        if (!spill_first_pages(output, pages, why)) {
            return false;
        }
    }
    output->memory_used = 0;
    return true;
}

void map_output_release_memory(map_output *output)
{
    region_free(&output->memory);
}

uint64_t map_output_spilled_bytes(const map_output *output)
{
    return output->file.size;
}

uint64_t map_output_bytes(const map_output *output)
{
    return output->file.size + output->memory_used;
}

void map_output_separate_segments(map_output *output)
{
    output->separates_segments = true;
}

scratch *map_output_scratch(map_output *output)
{
    return &output->file;
}

bool map_output_list_spills(const map_output *output, uint32_t segment, buffer *extents,
                            failure *why)
{
    size_t first = output->spill_count;
    while (first > 0 && output->spills[first - 1].first_segment == segment) {
        first--;
    }
    for (size_t i = first; i < output->spill_count; i++) {
        buffer_append(extents, &output->spills[i].place, sizeof(extent));
    }
    return buffer_check(extents, why);
}

bool map_output_adopt_spill(map_output *output, uint32_t segment, extent place, failure *why)
{
    if (place.size < output->partitions * sizeof(spill_entry)) {
        return scratch_damaged(output->file.folder, why);
    }
    output->file.size = max_u64(output->file.size, place.offset + place.size);
    return add_spill(output, (spill){place, segment, segment}, 0, why);
}
