#include "input/codec/byte_stream.h"

#include <unistd.h>

#include "base/array.h"
#include "input/format.h"

static bool open_file(byte_stream *stream, const input_file *file, struct stat *status,
                      failure *why)
{
    byte_stream_close(stream);
    stream->fd = input_file_open(file->path, status, why);
    stream->file = stream->fd >= 0 ? file : NULL;
    stream->path = file->path;
    stream->was_compressed = false;
    return stream->fd >= 0;
}

bool byte_stream_open(byte_stream *stream, const input_file *file, failure *why)
{
    struct stat status;
    uint64_t fingerprint = 0;
    if (!open_file(stream, file, &status, why) || !input_file_check_status(file, stream->fd, why) ||
        !input_file_fingerprint(file, stream->fd, stream->head, &fingerprint, why)) {
        return false;
    }
    stream->head_size = min_u64(file->size, HEAD_SIZE);
    byte_stream_select(stream, 0, file->size);
    return fingerprint == file->fingerprint || input_file_refuse_changed(file, why);
}

static file_kind kind_of(const codec *found)
{
    if (found == &GZIP_CODEC || found == &ZSTD_CODEC) {
        return found == &GZIP_CODEC ? FILE_GZIP : FILE_ZSTD;
    }
    return found != NULL ? FILE_PACKED : FILE_PLAIN;
}

bool byte_stream_open_new(byte_stream *stream, input_file *file, failure *why)
{
    struct stat status;
    if (!open_file(stream, file, &status, why)) {
        return false;
    }
    file->size = (uint64_t)status.st_size;
    file->oldest = file->newest = modification_time(&status);
    if (!input_file_fingerprint(file, stream->fd, stream->head, &file->fingerprint, why)) {
        return false;
    }
    stream->head_size = min_u64(file->size, HEAD_SIZE);
    file->kind = kind_of(format_codec(stream->format, file->path, byte_stream_head(stream)));
    return true;
}

void byte_stream_select(byte_stream *stream, uint64_t start, uint64_t end)
{
    stream->end = min_u64(end, stream->file->size);
    stream->offset = stream->file->kind == FILE_PLAIN ? min_u64(start, stream->end) : 0;
}

bool byte_stream_unpack(byte_stream *stream, note_sink notes, failure *why)
{
    if (stream->unpacker == NULL &&
        (stream->unpacker = unpacker_new(stream->format, why)) == NULL) {
        return false;
    }
    unpacker_open(stream->unpacker, stream->file, stream->fd, notes);
    return true;
}

bool byte_stream_next(byte_stream *stream, bool *found, failure *why)
{
    mr_bytes head = mr_string("");
    bool ok = unpacker_next(stream->unpacker, found, &head, why);
    stream->path = unpacker_path(stream->unpacker);
    stream->offset = 0;
    stream->can_rewind = true;
    stream->was_compressed = unpacker_is_compressed(stream->unpacker);
    buffer_free(&stream->replay);
    stream->head_size = min_u64(head.size, HEAD_SIZE);
    memcpy(stream->head, head.data, stream->head_size);
    return ok;
}

static bool read_plain(byte_stream *stream, char *data, size_t size, size_t *got, failure *why)
{
    *got = min_u64(size, stream->end - stream->offset);
    size_t known = 0;
    if (stream->offset < stream->head_size) {
        known = min_u64(*got, stream->head_size - stream->offset);
        memcpy(data, stream->head + stream->offset, known);
    }
    return input_file_read(stream->file, stream->fd, data + known, *got - known,
                           stream->offset + known, why);
}

/* To unpack a member again would mean to unpack all before it, so its start is kept instead. */
static bool read_unpacked(byte_stream *stream, char *data, size_t size, size_t *got, failure *why)
{
    buffer *replay = &stream->replay;
    size_t known = 0;
    if (stream->offset < replay->size) {
        known = min_u64(size, replay->size - stream->offset);
        memcpy(data, replay->data + stream->offset, known);
    }
    if (!unpacker_read(stream->unpacker, data + known, size - known, got, why)) {
        return false;
    }
    if (stream->can_rewind) {
        buffer_append(replay, data + known, *got);
    } else if (known < size) {
        buffer_free(replay);
    }
    *got += known;
    return buffer_check(replay, why);
}

bool byte_stream_read(byte_stream *stream, char *data, size_t size, size_t *got, failure *why)
{
    bool ok = stream->file->kind == FILE_PLAIN ? read_plain(stream, data, size, got, why)
                                               : read_unpacked(stream, data, size, got, why);
    *got = ok ? *got : 0;
    stream->offset += *got;
    return ok;
}

void byte_stream_close(byte_stream *stream)
{
    if (stream->unpacker != NULL) {
        unpacker_close(stream->unpacker);
    }
    buffer_free(&stream->replay);
    if (stream->file != NULL) {
        close(stream->fd);
        stream->file = NULL;
    }
}

void byte_stream_free(byte_stream *stream)
{
    byte_stream_close(stream);
    unpacker_free(stream->unpacker);
}
