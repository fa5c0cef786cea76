/* The bytes of one file after another, unpacked where they are compressed or in an archive. */
#ifndef INPUT_BYTE_STREAM_H
#define INPUT_BYTE_STREAM_H

#include "input/codec/unpacker.h"
#include "input/input.h"
#include "input/input_file.h"

/* Starts zeroed but for `format`, and keeps its buffers from file to file. */
typedef struct byte_stream {
    const input_format *format;
    const input_file *file; /* NULL while closed */
    const char *path;       /* the file's, or that of the member being read */
    int fd;
    uint64_t offset; /* of the next byte, once unpacked */
    uint64_t end;    /* where a plain file's reading stops */
    char head[HEAD_SIZE];
    size_t head_size;
    bool was_compressed; /* so the name describes other bytes than these */
    unpacker *unpacker;
    note_sink notes;
    buffer replay;   /* what was unpacked while the stream could rewind */
    bool can_rewind; /* true at first for each unpacked file: clear it before the last reading */
} byte_stream;

/* Refuses a file that is no longer the one that was listed. Borrows `file`. Select a range
 * before reading. */
bool byte_stream_open(byte_stream *stream, const input_file *file, failure *why);

/* Opens `file->path` for the first time, and fills in its size, times, fingerprint and packing. */
bool byte_stream_open_new(byte_stream *stream, input_file *file, failure *why);

/* Goes on with this range of a plain file, or from the start of an unpacked one. */
void byte_stream_select(byte_stream *stream, uint64_t start, uint64_t end);

/* For a file that is packed: goes to its start, and then to each file within it in turn. From
 * then on `head` holds the first bytes of that file, and not those that are stored. */
bool byte_stream_unpack(byte_stream *stream, note_sink notes, failure *why);
bool byte_stream_next(byte_stream *stream, bool *found, failure *why);

/* Gives fewer than `size` bytes only at the end. */
bool byte_stream_read(byte_stream *stream, char *data, size_t size, size_t *got, failure *why);

static inline mr_bytes byte_stream_head(const byte_stream *stream)
{
    return mr_bytes_of(stream->head, stream->head_size);
}

void byte_stream_close(byte_stream *stream);
void byte_stream_free(byte_stream *stream);

#endif
