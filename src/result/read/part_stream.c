#include "result/read/part_stream.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/hash.h"
#include "input/codec/unpacker.h"

struct part_stream {
    const part_file *part;
    int fd;
    uint64_t offset;
    checksum *sum;
    unpacker *unpacking; /* NULL unless it is compressed */
    bool has_codec;
};

/* The offsets follow on from each other. */
static bool read_stored(void *context, void *data, size_t size, uint64_t offset, failure *why)
{
    part_stream *stream = context;
    const part_file *part = stream->part;
    if (!file_read_at(stream->fd, data, size, offset, part->path, why)) {
        return false;
    }
    checksum_add(stream->sum, data, size);
    stream->offset = offset + size;
    return stream->offset < part->summary.bytes ||
           part_check_sum(part, checksum_value(stream->sum), why);
}

/* The text may itself begin as a compressed file does, so only the part is unpacked. */
static const codec *choose_codec(void *context, const char *path, mr_bytes head)
{
    part_stream *stream = context;
    (void)path, (void)head;
    if (stream->has_codec) {
        return NULL;
    }
    stream->has_codec = true;
    return stream->part->stored.codec == COMPRESSION_GZIP ? &GZIP_CODEC : &ZSTD_CODEC;
}

static bool blame_part(const part_stream *stream, failure *why)
{
    if (why->status == MR_REFUSED) {
        why->status = MR_FAILED;
        return fail_within(why, "%s is damaged", stream->part->path);
    }
    return false;
}

static bool start_unpacking(part_stream *stream, failure *why)
{
    stream->unpacking = unpacker_new(why);
    if (stream->unpacking == NULL) {
        return false;
    }
    unpacker_open(stream->unpacking, &(unpacker_source){.path = stream->part->path,
                                                        .size = stream->part->summary.bytes,
                                                        .window_limit = 16 * MIB,
                                                        .context = stream,
                                                        .read = read_stored,
                                                        .choose_codec = choose_codec});
    return unpacker_next(stream->unpacking, &(unpacked_file){0}, why) || blame_part(stream, why);
}

part_stream *part_stream_open(const part_file *part, failure *why)
{
    part_stream *stream = array_new(1, sizeof *stream, why);
    if (stream == NULL) {
        return NULL;
    }
    stream->part = part;
    stream->sum = checksum_new(why);
    stream->fd = open(part->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if ((stream->fd >= 0 || fail_errno(why, "cannot read %s", part->path)) && stream->sum != NULL &&
        (part->stored.codec == COMPRESSION_NONE || start_unpacking(stream, why))) {
        return stream;
    }
    part_stream_close(stream);
    return NULL;
}

void part_stream_close(part_stream *stream)
{
    if (stream != NULL) {
        if (stream->fd >= 0) {
            close(stream->fd);
        }
        unpacker_free(stream->unpacking);
        checksum_free(stream->sum);
        free(stream);
    }
}

bool part_stream_read(part_stream *stream, char *into, size_t size, size_t *got, failure *why)
{
    if (stream->unpacking != NULL) {
        return unpacker_read(stream->unpacking, into, size, got, why) || blame_part(stream, why);
    }
    *got = min_u64(size, stream->part->summary.bytes - stream->offset);
    return read_stored(stream, into, *got, stream->offset, why);
}

bool part_check_bytes(const part_file *part, failure *why)
{
    part_file stored = *part;
    stored.stored.codec = COMPRESSION_NONE;
    char *block = array_new(BATCH_BYTES, 1, why);
    part_stream *stream = block != NULL ? part_stream_open(&stored, why) : NULL;
    bool ok = stream != NULL;
    for (size_t got = BATCH_BYTES; ok && got == BATCH_BYTES;) {
        ok = part_stream_read(stream, block, BATCH_BYTES, &got, why);
    }
    part_stream_close(stream);
    free(block);
    return ok;
}
