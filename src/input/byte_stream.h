/* The bytes of one file after another, unpacked where they are compressed or in an archive. */
#ifndef INPUT_BYTE_STREAM_H
#define INPUT_BYTE_STREAM_H

#include "input/codec/seekable.h"
#include "input/input.h"
#include "input/input_file.h"

/* Bytes of a stream that another rank has unpacked. */
typedef struct stream_chunk {
    uint64_t offset;
    mr_bytes bytes;
    bool is_last;
} stream_chunk;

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

    /* For a file with an index. Set the first three before opening it; they may be zero. */
    stream_chunk chunk;
    uint64_t history;             /* how much further back than usual a reader may seek */
    const atomic_bool *cancelled; /* ends a long seek */
    seekable indexed;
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

/* The same from any offset of a file that is not packed. It does not move the stream. */
bool byte_stream_read_at(byte_stream *stream, char *data, size_t size, uint64_t offset, size_t *got,
                         failure *why);

/* The size at which reading a file that is not packed ends, or else UNKNOWN_LENGTH. */
static inline uint64_t input_file_length(const input_file *file)
{
    return file->index.size > 0 ? seek_index_length(file->index) : file->size;
}

/* The open file, if it is packed. */
stored_file byte_stream_stored(byte_stream *stream);

static inline mr_bytes byte_stream_head(const byte_stream *stream)
{
    return mr_bytes_of(stream->head, stream->head_size);
}

void byte_stream_close(byte_stream *stream);
void byte_stream_free(byte_stream *stream);

#endif
