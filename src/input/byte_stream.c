#include "input/byte_stream.h"

#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"
#include "input/filter.h"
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

/* Reads the head, and hashes it with up to four more samples, of which the last ends the file. */
static bool take_fingerprint(byte_stream *stream, uint64_t *fingerprint, failure *why)
{
    const input_file *file = stream->file;
    stream->head_size = min_u64(file->size, HEAD_SIZE);
    bool ok = input_file_read(file, stream->fd, stream->head, stream->head_size, 0, why);
    *fingerprint = ok ? hash_bytes(byte_stream_head(stream), 0) : 0;
    uint64_t rest = file->size - stream->head_size;
    uint64_t samples = min_u64(divide_up(rest, HEAD_SIZE), 4);
    for (uint64_t i = 0; ok && i < samples; i++) {
        char sample[HEAD_SIZE];
        ok = input_file_read(file, stream->fd, sample, HEAD_SIZE, rest - i * (rest / samples), why);
        *fingerprint = ok ? hash_bytes(mr_bytes_of(sample, HEAD_SIZE), *fingerprint) : 0;
    }
    return ok;
}

static bool read_stored(void *context, void *data, size_t size, uint64_t offset, failure *why)
{
    const byte_stream *stream = context;
    return split_request_check(&(split_request){.cancelled = stream->cancelled}, why) &&
           input_file_read(stream->file, stream->fd, data, size, offset, why);
}

stored_file byte_stream_stored(byte_stream *stream)
{
    return (stored_file){.path = stream->file->path,
                         .size = stream->file->size,
                         .format = codec_detect(stream->file->path, byte_stream_head(stream)),
                         .window_limit = stream->format->size_limit,
                         .context = stream,
                         .read = read_stored};
}

/* From here on the head is that of the unpacked bytes. */
static bool open_indexed(byte_stream *stream, failure *why)
{
    enum {
        USUAL_HISTORY = 2 * MIB
    };
    mr_bytes index = stream->file->index;
    stored_file stored = byte_stream_stored(stream);
    stored.header_size = seek_index_at(index, 0).stored;
    stored.format = stored.header_size > 0 ? &XZ_BLOCKS_CODEC : stored.format;
    stream->was_compressed = true;
    return seekable_open(&stream->indexed, &stored, index, USUAL_HISTORY + stream->history, why) &&
           byte_stream_read_at(stream, stream->head, HEAD_SIZE, 0, &stream->head_size, why);
}

bool byte_stream_open(byte_stream *stream, const input_file *file, failure *why)
{
    struct stat status;
    uint64_t fingerprint = 0;
    return open_file(stream, file, &status, why) &&
           input_file_check_status(file, stream->fd, why) &&
           take_fingerprint(stream, &fingerprint, why) &&
           (fingerprint == file->fingerprint || input_file_refuse_changed(file, why)) &&
           (file->index.size == 0 || open_indexed(stream, why));
}

bool byte_stream_open_new(byte_stream *stream, input_file *file, failure *why)
{
    struct stat status;
    if (!open_file(stream, file, &status, why)) {
        return false;
    }
    file->size = (uint64_t)status.st_size;
    file->oldest = file->newest = modification_time(&status);
    bool ok = take_fingerprint(stream, &file->fingerprint, why);
    file->is_packed =
        ok && format_codec(stream->format, file->path, byte_stream_head(stream)) != NULL;
    return ok;
}

void byte_stream_select(byte_stream *stream, uint64_t start, uint64_t end)
{
    stream->end = min_u64(end, input_file_length(stream->file));
    stream->offset = stream->file->is_packed ? 0 : min_u64(start, stream->end);
}

static const codec *choose_codec(void *context, const char *path, mr_bytes head)
{
    return format_codec(((const byte_stream *)context)->format, path, head);
}

static bool select_member(void *context, char *path, member_type type)
{
    const byte_stream *stream = context;
    filter_result result = filter_member(stream->format, path, strlen(stream->file->path));
    if (result == FILTER_HIDDEN || (result == FILTER_READ && type == MEMBER_SYMBOLIC_LINK)) {
        const char *kind = result == FILTER_HIDDEN ? "hidden files and markers" : "symbolic links";
        note(stream->notes, NOTE_WARNING, kind, "%s in archives are left out, such as %s", kind,
             path);
        return false;
    }
    return result == FILTER_READ;
}

bool byte_stream_unpack(byte_stream *stream, note_sink notes, failure *why)
{
    if (stream->unpacker == NULL && (stream->unpacker = unpacker_new(why)) == NULL) {
        return false;
    }
    stream->notes = notes;
    unpacker_source source = {.path = stream->file->path,
                              .size = stream->file->size,
                              .window_limit = stream->format->size_limit,
                              .context = stream,
                              .read = read_stored,
                              .choose_codec = choose_codec,
                              .select_member = select_member};
    unpacker_open(stream->unpacker, &source);
    return true;
}

bool byte_stream_next(byte_stream *stream, bool *found, failure *why)
{
    unpacked_file next;
    bool ok = unpacker_next(stream->unpacker, &next, why);
    *found = next.found;
    stream->path = next.path;
    stream->offset = 0;
    stream->can_rewind = true;
    stream->was_compressed = next.is_compressed;
    buffer_free(&stream->replay);
    stream->head_size = min_u64(next.head.size, HEAD_SIZE);
    memcpy(stream->head, next.head.data, stream->head_size);
    return ok;
}

/* Copies what `held`, which starts at `held_offset`, has from `offset` on. */
static size_t copy_held(mr_bytes held, uint64_t held_offset, char *data, size_t size,
                        uint64_t offset)
{
    if (offset < held_offset || offset - held_offset >= held.size) {
        return 0;
    }
    size_t known = min_u64(size, held.size - (offset - held_offset));
    memcpy(data, held.data + (offset - held_offset), known);
    return known;
}

static bool read_indexed(byte_stream *stream, char *data, size_t size, uint64_t offset, size_t *got,
                         failure *why)
{
    const stream_chunk *chunk = &stream->chunk;
    size_t known = copy_held(chunk->bytes, chunk->offset, data, size, offset);
    bool has_ended = chunk->is_last && offset + known >= chunk->offset + chunk->bytes.size;
    size_t more = 0;
    bool ok = has_ended || seekable_read(&stream->indexed, data + known, size - known,
                                         offset + known, &more, why);
    *got = known + more;
    return ok;
}

bool byte_stream_read_at(byte_stream *stream, char *data, size_t size, uint64_t offset, size_t *got,
                         failure *why)
{
    const input_file *file = stream->file;
    if (file->index.size > 0) {
        return read_indexed(stream, data, size, offset, got, why);
    }
    *got = min_u64(size, file->size - min_u64(offset, file->size));
    size_t known = copy_held(byte_stream_head(stream), 0, data, *got, offset);
    return input_file_read(file, stream->fd, data + known, *got - known, offset + known, why);
}

static bool read_plain(byte_stream *stream, char *data, size_t size, size_t *got, failure *why)
{
    return byte_stream_read_at(stream, data, min_u64(size, stream->end - stream->offset),
                               stream->offset, got, why);
}

/* To unpack a member again would mean to unpack all before it, so its start is kept instead. */
static bool read_unpacked(byte_stream *stream, char *data, size_t size, size_t *got, failure *why)
{
    buffer *replay = &stream->replay;
    size_t known = copy_held(buffer_bytes(replay), 0, data, size, stream->offset);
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
    bool ok = (stream->file->is_packed ? read_unpacked : read_plain)(stream, data, size, got, why);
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
    seekable_free(&stream->indexed);
}
