#include "input/codec/frame_scan.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "input/codec/frame_range.h"

enum {
    LONGEST_SIGNATURE = 16,
    /* Frames that are this share of a file would leave most ranks idle, and be unpacked twice. */
    LARGEST_SHARE = 3
};

typedef struct scanner {
    const stored_file *file;
    frame_range range;
    char block[READ_SIZE + LONGEST_SIGNATURE];
} scanner;

/* Bytes that are no frames are an outcome of the scan, and no failure of it. */
static bool pass_on_failure(const failure *problem, failure *why)
{
    return !failure_is_set(problem) || problem->status == MR_REFUSED || fail_as(why, problem);
}

/* Compressed data holds a short signature by chance, but what follows it then does not unpack. */
static bool unpacks(scanner *self, uint64_t offset, failure *why)
{
    const stored_file *file = self->file;
    failure problem = {0};
    if (file->format == &BZIP2_CODEC || /* its signature is long, and its first bytes are slow */
        frame_range_open(&self->range, file, offset, file->size, &problem)) {
        return true;
    }
    pass_on_failure(&problem, why);
    return false;
}

/* Moves `offset` to the next frame, or else to `end`. */
static bool find_frame(scanner *self, uint64_t *offset, uint64_t end, failure *why)
{
    const stored_file *file = self->file;
    const char *mark = codec_first_bytes(file->format);
    for (size_t step; *offset > 0 && *offset < end; *offset += step) {
        step = min_u64(READ_SIZE, end - *offset);
        size_t size = min_u64(step + LONGEST_SIGNATURE, file->size - *offset);
        if (!file->read(file->context, self->block, size, *offset, why)) {
            return false;
        }
        for (const char *at = self->block;
             (at = memchr(at, mark[0], step - (size_t)(at - self->block))) != NULL; at++) {
            size_t place = (size_t)(at - self->block);
            if (place + 1 < size && at[1] == mark[1] &&
                codec_detect("", mr_bytes_of(at, size - place)) == file->format &&
                (unpacks(self, *offset + place, why) || failure_is_set(why))) {
                *offset += place;
                return !failure_is_set(why);
            }
        }
    }
    return true;
}

static bool add_stated_frames(const stored_file *file, uint64_t end, frame_span *span, failure *why)
{
    while (file->format->measure != NULL && span->end < end) {
        frame_size size = {0};
        if (!file->format->measure(file, span->end, &size, why)) {
            return false;
        }
        if (size.stored == 0) {
            break;
        }
        span->end += size.stored;
        span->unpacked += size.unpacked;
    }
    return true;
}

/* Adds what the open range unpacks to, until that or the bytes used reach their limit. */
static bool count_unpacked(scanner *self, frame_size most, uint64_t *count, failure *why)
{
    unpacker *reader = self->range.unpacker;
    for (size_t got = READ_SIZE;
         got == READ_SIZE && *count < most.unpacked && unpacker_used(reader) < most.stored;
         *count += got) {
        if (!unpacker_read(reader, self->block, READ_SIZE, &got, why)) {
            return false;
        }
    }
    return true;
}

static bool add_other_frames(scanner *self, uint64_t end, frame_span *span, failure *why)
{
    const stored_file *file = self->file;
    uint64_t start = span->end;
    uint64_t reach = min_u64(max_u64(start + file->size / LARGEST_SHARE, end) + 1, file->size);
    span->end = end;
    if (!find_frame(self, &span->end, reach, why)) {
        return false;
    }
    failure problem = {0};
    span->is_unusable =
        (span->end == reach && reach < file->size) ||
        !frame_range_open(&self->range, file, start, span->end, &problem) ||
        !count_unpacked(self, (frame_size){UINT64_MAX, UINT64_MAX}, &span->unpacked, &problem);
    return pass_on_failure(&problem, why);
}

static scanner *scanner_new(const stored_file *file, failure *why)
{
    scanner *self = array_new(1, sizeof *self, why);
    if (self != NULL) {
        self->file = file;
    }
    return self;
}

static void scanner_free(scanner *self)
{
    if (self != NULL) {
        frame_range_free(&self->range);
        free(self);
    }
}

bool frame_scan(const stored_file *file, uint64_t start, uint64_t end, frame_span *span,
                failure *why)
{
    scanner *self = scanner_new(file, why);
    bool ok = self != NULL && find_frame(self, &start, end, why);
    memset(span, 0, sizeof *span); /* with its padding, since it is sent as it is */
    span->start = span->end = start;
    ok = ok && add_stated_frames(file, end, span, why) &&
         (span->end >= end || add_other_frames(self, end, span, why));
    scanner_free(self);
    return ok;
}

bool frame_scan_estimate(const stored_file *file, uint64_t *unpacked, failure *why)
{
    scanner *self = scanner_new(file, why);
    uint64_t count = 0;
    bool ok = self != NULL && frame_range_open(&self->range, file, 0, file->size, why) &&
              count_unpacked(self, (frame_size){MIB, 32 * MIB}, &count, why);
    if (ok) {
        uint64_t used = max_u64(unpacker_used(self->range.unpacker), 1);
        *unpacked = (uint64_t)((__uint128_t)count * file->size / used);
    }
    scanner_free(self);
    return ok;
}
