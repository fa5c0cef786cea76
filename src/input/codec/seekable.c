#include "input/codec/seekable.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/string_list.h"
#include "input/codec/signature.h"

enum {
    /* Every split reads a table's header or the like. */
    KEPT_START = 1 * MIB
};

void seekable_free(seekable *self)
{
    frame_range_free(&self->range);
    region_free(&self->ring);
    buffer_free(&self->start);
    free(self->path);
    *self = (seekable){0};
}

bool seekable_open(seekable *self, const stored_file *file, mr_bytes index, size_t history,
                   failure *why)
{
    if (self->path == NULL || strcmp(self->path, file->path) != 0 ||
        self->file.size != file->size || self->ring.size < history) {
        seekable_free(self);
        if (!region_ensure(&self->ring, history, why) ||
            (self->path = string_copy(file->path, why)) == NULL) {
            return false;
        }
    }
    self->file = *file;
    self->file.path = self->path;
    self->index = index;
    return true;
}

/* The number of the last point at or before an offset within the file. */
static size_t point_before(const seekable *self, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = seek_index_count(self->index) - 1; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(seek_index_at(self->index, middle).unpacked <= offset ? &low : &high) = middle;
    }
    return low;
}

static bool open_range(seekable *self, seek_point from, failure *why)
{
    self->next = from.unpacked;
    self->range_end = seek_index_at(self->index, point_before(self, from.unpacked) + 1);
    return frame_range_open(&self->range, &self->file, from.stored, self->range_end.stored, why);
}

/* Makes the range ready to give bytes at or before `offset`. */
static bool position(seekable *self, uint64_t offset, failure *why)
{
    seek_point nearest = seek_index_at(self->index, point_before(self, offset));
    if (!self->is_open || offset < self->oldest || nearest.unpacked > self->next) {
        self->oldest = nearest.unpacked;
        return open_range(self, nearest, why);
    }
    return self->next < self->range_end.unpacked || open_range(self, self->range_end, why);
}

/* Adds up to `wanted` bytes to the ring. */
static bool unpack_more(seekable *self, uint64_t wanted, failure *why)
{
    size_t place = self->next % self->ring.size;
    size_t size = min_u64(min_u64(clamp_u64(wanted, HEAD_SIZE, READ_SIZE), self->ring.size - place),
                          self->range_end.unpacked - self->next);
    char *data = self->ring.data + place;
    size_t got = 0;
    size_t excess = 0;
    if (!unpacker_read(self->range.unpacker, data, size, &got, why) ||
        (self->next + got == self->range_end.unpacked &&
         !unpacker_read(self->range.unpacker, &(char){0}, 1, &excess, why))) {
        return false;
    }
    if (got < size && self->range_end.unpacked == UNKNOWN_LENGTH) {
        self->range_end.unpacked = self->next + got;
    } else if (got < size || excess > 0) {
        return refuse(why, "%s is a damaged %s: its frames do not have the sizes that it states",
                      self->path, self->file.format->name);
    }
    if (self->next == self->start.size && self->next < KEPT_START) {
        buffer_append(&self->start, data, got);
    }
    self->next += got;
    self->oldest = max_u64(self->oldest, self->next - min_u64(self->next, self->ring.size));
    return buffer_check(&self->start, why);
}

static mr_bytes kept_from(const seekable *self, uint64_t offset)
{
    if (offset < self->start.size) {
        return bytes_after(buffer_bytes(&self->start), offset);
    }
    if (!self->is_open || offset < self->oldest || offset >= self->next) {
        return mr_string("");
    }
    size_t place = offset % self->ring.size;
    return mr_bytes_of(self->ring.data + place,
                       min_u64(self->next - offset, self->ring.size - place));
}

static uint64_t known_length(const seekable *self)
{
    return self->is_open && self->range_end.stored == self->file.size
               ? self->range_end.unpacked
               : seek_index_length(self->index);
}

bool seekable_read(seekable *self, char *data, size_t size, uint64_t offset, size_t *got,
                   failure *why)
{
    for (*got = 0; *got < size && offset + *got < known_length(self);) {
        mr_bytes kept = kept_from(self, offset + *got);
        if (kept.size > 0) {
            size_t part = min_u64(kept.size, size - *got);
            memcpy(data + *got, kept.data, part);
            *got += part;
            continue;
        }
        self->is_open = position(self, offset + *got, why) &&
                        unpack_more(self, offset + size - self->next, why);
        if (!self->is_open) {
            return false;
        }
    }
    return true;
}
