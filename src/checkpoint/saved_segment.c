#include "checkpoint/saved_segment.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/quantity.h"

#define COPY_SIZE (256 * KIB)

typedef struct open_file {
    int fd;
    const char *label;
    uint64_t offset;
} open_file;

void segment_listing_free(segment_listing *listing)
{
    buffer_free(&listing->splits);
    buffer_free(&listing->spills);
    buffer_free(&listing->task_metadata);
}

static size_t spill_count(const segment_listing *listing)
{
    return listing->spills.size / sizeof(extent);
}

static extent spill_at(const segment_listing *listing, size_t index)
{
    extent place;
    memcpy(&place, listing->spills.data + index * sizeof place, sizeof place);
    return place;
}

static bool copy(open_file *from, open_file *to, uint64_t size, checksum *sum,
                 const atomic_bool *cancelled, failure *why)
{
    char *block = array_new(COPY_SIZE, 1, why);
    bool ok = block != NULL;
    while (ok && size > 0 && (cancelled == NULL || !atomic_load(cancelled))) {
        size_t step = min_u64(size, COPY_SIZE);
        ok = file_read_at(from->fd, block, step, from->offset, from->label, why) &&
             file_write_at(to->fd, block, step, to->offset, to->label, why);
        checksum_add(sum, block, step);
        from->offset += step;
        to->offset += step;
        size -= step;
    }
    free(block);
    return ok;
}

static bool write_listing(open_file *to, uint64_t plan_id, const segment_listing *listing,
                          failure *why)
{
    buffer body = {0};
    buffer wrapped = {0};
    buffer_put_u64(&body, plan_id);
    buffer_put_bytes(&body, buffer_bytes(&listing->splits));
    buffer_put_bytes(&body, buffer_bytes(&listing->spills));
    buffer_put_bytes(&body, buffer_bytes(&listing->task_metadata));
    file_header_wrap(buffer_bytes(&body), &wrapped);
    bool ok = buffer_check(&body, why) && buffer_check(&wrapped, why) &&
              file_write_at(to->fd, wrapped.data, wrapped.size, 0, to->label, why);
    to->offset = wrapped.size;
    buffer_free(&body);
    buffer_free(&wrapped);
    return ok;
}

static bool write_spills(open_file *to, const segment_listing *listing, const scratch *source,
                         const atomic_bool *cancelled, failure *why)
{
    checksum *sum = checksum_new(why);
    bool ok = sum != NULL;
    for (size_t i = 0; ok && i < spill_count(listing); i++) {
        open_file from = {source->fd, source->label, spill_at(listing, i).offset};
        ok = copy(&from, to, spill_at(listing, i).size, sum, cancelled, why);
    }
    uint64_t value = ok ? checksum_value(sum) : 0;
    checksum_free(sum);
    return ok && file_write_at(to->fd, &value, sizeof value, to->offset, to->label, why);
}

bool segment_save(const checkpoint_place *place, uint32_t id, const segment_listing *listing,
                  const scratch *source, const atomic_bool *cancelled, failure *why)
{
    if (atomic_load(cancelled)) {
        return true;
    }
    char *path = string_format(why, "%s/%" PRIu64 "-%08" PRIu32 SEGMENT_SUFFIX, place->folder,
                               place->generation, id);
    file_draft draft = {0};
    bool ok = path != NULL && file_draft_begin_private(&draft, path, why);
    open_file to = {draft.fd, path, 0};
    ok = ok && write_listing(&to, place->plan_id, listing, why) &&
         write_spills(&to, listing, source, cancelled, why) && !atomic_load(cancelled) &&
         file_draft_sync(&draft, why) && !atomic_load(cancelled) && file_draft_commit(&draft, why);
    file_draft_abandon(&draft);
    free(path);
    return ok || atomic_load(cancelled);
}

static int compare_splits(const void *first, const void *second)
{
    uint32_t a = *(const uint32_t *)first;
    uint32_t b = *(const uint32_t *)second;
    return (a > b) - (a < b);
}

file_header_state segment_read_listing(const char *path, uint64_t plan_id, segment_listing *listing,
                                       uint64_t *data_offset, failure *why)
{
    buffer body = {0};
    file_header_state state = file_header_load(path, &body, data_offset, why);
    cursor in = cursor_over(buffer_bytes(&body));
    bool ours = cursor_u64(&in) == plan_id;
    buffer *sections[] = {&listing->splits, &listing->spills, &listing->task_metadata};
    for (size_t i = 0; state == FILE_HEADER_WHOLE && i < COUNT_OF(sections); i++) {
        mr_bytes section = cursor_bytes(&in);
        buffer_append(sections[i], section.data, section.size);
        state = buffer_check(sections[i], why) ? state : FILE_HEADER_FAILED;
    }
    buffer_free(&body);
    if (state != FILE_HEADER_WHOLE) {
        return state;
    }
    qsort(listing->splits.data, listing->splits.size / sizeof(uint32_t), sizeof(uint32_t),
          compare_splits);
    return ours && !in.failed ? FILE_HEADER_WHOLE : FILE_HEADER_TORN;
}

static bool restore_spills(open_file *from, const segment_listing *listing, map_output *output,
                           uint32_t segment, failure *why)
{
    scratch *file = map_output_scratch(output);
    checksum *sum = checksum_new(why);
    bool ok = sum != NULL && scratch_open(file, why);
    for (size_t i = 0; ok && i < spill_count(listing); i++) {
        extent place = {file->size, spill_at(listing, i).size};
        open_file to = {file->fd, file->label, place.offset};
        ok = copy(from, &to, place.size, sum, NULL, why) &&
             map_output_adopt_spill(output, segment, place, why);
    }
    uint64_t expected = 0;
    ok = ok && file_read_at(from->fd, &expected, sizeof expected, from->offset, from->label, why) &&
         (expected == checksum_value(sum) || fail(why, "%s is damaged", from->label));
    checksum_free(sum);
    return ok;
}

bool segment_restore(const char *path, uint64_t plan_id, map_output *output, uint32_t segment,
                     buffer *task_metadata, failure *why)
{
    segment_listing listing = {0};
    open_file from = {.fd = -1, .label = path};
    bool ok =
        segment_read_listing(path, plan_id, &listing, &from.offset, why) == FILE_HEADER_WHOLE ||
        fail(why, "%s is damaged", path);
    if (ok) {
        from.fd = open(path, O_RDONLY | O_CLOEXEC);
        ok = (from.fd >= 0 || fail_errno(why, "cannot read %s", path)) &&
             restore_spills(&from, &listing, output, segment, why);
        buffer_append(task_metadata, listing.task_metadata.data, listing.task_metadata.size);
    }
    if (from.fd >= 0) {
        close(from.fd);
    }
    segment_listing_free(&listing);
    return ok && buffer_check(task_metadata, why);
}
