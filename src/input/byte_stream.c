#include "input/byte_stream.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/array.h"
#include "base/quantity.h"
#include "input/signature.h"

/* Enough for every level of zstd short of --ultra and --long, so it is allowed under any cap. */
#define USUAL_WINDOW (8 * MIB)

static bool open_file(byte_stream *stream, const input_file *file, struct stat *status,
                      failure *why)
{
    byte_stream_close(stream);
    stream->needs_memory = false;
    stream->fd = input_file_open(file->path, status, why);
    stream->file = stream->fd >= 0 ? file : NULL;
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
    file->kind = signature_kind(mr_bytes_of(stream->head, stream->head_size));
    return true;
}

void byte_stream_select(byte_stream *stream, uint64_t start, uint64_t end)
{
    if (stream->file->kind == FILE_PLAIN) {
        stream->end = min_u64(end, stream->file->size);
        stream->offset = min_u64(start, stream->end);
        return;
    }
    stream->offset = 0;
    stream->head_size = 0;
    stream->pending = mr_string("");
    stream->packed_offset = 0;
    stream->in_frame = false;
}

/* Keeps enough pending to hold a frame's header, until the file ends. */
static bool refill(byte_stream *stream, failure *why)
{
    uint64_t left = stream->file->size - stream->packed_offset;
    size_t kept = stream->pending.size;
    if (left == 0 || kept >= HEAD_SIZE) {
        return true;
    }
    char *data = buffer_reserve(&stream->packed, READ_SIZE);
    if (data == NULL) {
        return fail_memory(why);
    }
    memmove(data, stream->pending.data, kept);
    size_t size = min_u64(left, READ_SIZE - kept);
    if (!input_file_read(stream->file, stream->fd, data + kept, size, stream->packed_offset, why)) {
        return false;
    }
    stream->packed_offset += size;
    stream->pending = mr_bytes_of(data, kept + size);
    return true;
}

static bool blame_damage(const byte_stream *stream, failure *why)
{
    return why->status == MR_REFUSED &&
           fail_within(why, "%s is a damaged %s file", stream->file->path,
                       signature_kind_name(stream->file->kind));
}

static bool check_window(byte_stream *stream, failure *why)
{
    uint64_t window = zstd_frame_window(stream->pending);
    if (window <= max_u64(stream->size_limit, USUAL_WINDOW)) {
        return true;
    }
    if (window > GIB) {
        return refuse(why, "%s has a zstd window of %s, and the most is 1 GiB: unpack it first",
                      stream->file->path, quantity_show_size(window).text);
    }
    stream->needs_memory = true;
    return refuse(why, "%s has a zstd window of %s, which needs --memory %s", stream->file->path,
                  quantity_show_size(window).text, quantity_memory_for(window).text);
}

static bool begin_frame(byte_stream *stream, failure *why)
{
    if (signature_kind(stream->pending) != stream->file->kind) {
        refuse(why, "other data follows at byte %" PRIu64,
               stream->packed_offset - stream->pending.size);
        return blame_damage(stream, why);
    }
    if (stream->file->kind == FILE_GZIP) {
        if (stream->gzip == NULL && (stream->gzip = gzip_decoder_new(why)) == NULL) {
            return false;
        }
        gzip_decoder_begin(stream->gzip);
    } else {
        if (!check_window(stream, why) ||
            (stream->zstd == NULL && (stream->zstd = zstd_decoder_new(why)) == NULL)) {
            return false;
        }
        zstd_decoder_begin(stream->zstd);
    }
    stream->in_frame = true;
    return true;
}

static bool decode(byte_stream *stream, unpack_step *step, failure *why)
{
    size_t room = step->room;
    step->in = stream->pending;
    bool ok = stream->file->kind == FILE_GZIP ? gzip_decoder_step(stream->gzip, step, why)
                                              : zstd_decoder_step(stream->zstd, step, why);
    if (ok && !step->frame_ended && step->room == room && step->in.size == stream->pending.size) {
        ok = refuse(why, "it is truncated");
    }
    stream->pending = step->in;
    stream->in_frame = !step->frame_ended;
    return ok || blame_damage(stream, why);
}

static bool unpack(byte_stream *stream, char *data, size_t size, size_t *got, failure *why)
{
    unpack_step step = {.out = data, .room = size};
    bool ok = true;
    while (ok && step.room > 0 && (ok = refill(stream, why))) {
        if (stream->in_frame) {
            ok = decode(stream, &step, why);
        } else if (stream->pending.size == 0) {
            break;
        } else if (stream->pending.data[0] == '\0' && stream->file->kind == FILE_GZIP) {
            stream->pending = bytes_after(stream->pending, 1); /* padding, as from a tape */
        } else {
            ok = begin_frame(stream, why);
        }
    }
    *got = size - step.room;
    return ok;
}

bool byte_stream_peek(byte_stream *stream, mr_bytes *head, failure *why)
{
    bool ok = stream->file->kind == FILE_PLAIN || stream->head_size > 0 ||
              unpack(stream, stream->head, HEAD_SIZE, &stream->head_size, why);
    *head = mr_bytes_of(stream->head, stream->head_size);
    return ok;
}

bool byte_stream_read(byte_stream *stream, char *data, size_t size, size_t *got, failure *why)
{
    bool plain = stream->file->kind == FILE_PLAIN;
    if (plain) {
        size = min_u64(size, stream->end - stream->offset);
    }
    size_t known = 0;
    if (stream->offset < stream->head_size) {
        known = min_u64(size, stream->head_size - stream->offset);
        memcpy(data, stream->head + stream->offset, known);
    }
    size_t more = size - known;
    bool ok = plain ? input_file_read(stream->file, stream->fd, data + known, more,
                                      stream->offset + known, why)
                    : unpack(stream, data + known, more, &more, why);
    *got = ok ? known + more : 0;
    stream->offset += *got;
    return ok;
}

void byte_stream_close(byte_stream *stream)
{
    if (stream->file != NULL) {
        close(stream->fd);
        stream->file = NULL;
    }
    if (stream->zstd != NULL && zstd_decoder_memory(stream->zstd) > USUAL_WINDOW / 2) {
        zstd_decoder_free(stream->zstd);
        stream->zstd = NULL;
    }
}

void byte_stream_free(byte_stream *stream)
{
    byte_stream_close(stream);
    buffer_free(&stream->packed);
    gzip_decoder_free(stream->gzip);
    zstd_decoder_free(stream->zstd);
}
