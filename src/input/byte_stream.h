/* The bytes of one file after another, unpacked where they are compressed. */
#ifndef INPUT_BYTE_STREAM_H
#define INPUT_BYTE_STREAM_H

#include "input/input_file.h"
#include "input/unpack.h"

enum {
    READ_SIZE = 128 * 1024 /* fits the second-level cache */
};

/* Starts zeroed but for `size_limit`, and keeps its buffers from file to file. */
typedef struct byte_stream {
    size_t size_limit;
    const input_file *file; /* NULL while closed */
    int fd;
    uint64_t offset;   /* of the next byte, once unpacked */
    uint64_t end;      /* where a plain file's reading stops */
    bool needs_memory; /* the refusal is not the file's fault */
    char head[HEAD_SIZE];
    size_t head_size;

    buffer packed;
    mr_bytes pending; /* the part of `packed` that the decoder has yet to take */
    uint64_t packed_offset;
    bool in_frame;
    gzip_decoder *gzip;
    zstd_decoder *zstd;
} byte_stream;

/* Refuses a file that is no longer the one that was listed. Borrows `file`. */
bool byte_stream_open(byte_stream *stream, const input_file *file, failure *why);

/* Opens `file->path` for the first time, and fills in its size, times, fingerprint and kind. Until
 * the next call, `head` holds the bytes as they are stored. */
bool byte_stream_open_new(byte_stream *stream, input_file *file, failure *why);

/* Goes on with this range of a plain file, or from the start of a compressed one. */
void byte_stream_select(byte_stream *stream, uint64_t start, uint64_t end);

/* The file's first bytes, unpacked. For a compressed file, call it before reading. */
bool byte_stream_peek(byte_stream *stream, mr_bytes *head, failure *why);

/* Gives fewer than `size` bytes only at the end. */
bool byte_stream_read(byte_stream *stream, char *data, size_t size, size_t *got, failure *why);

void byte_stream_close(byte_stream *stream);
void byte_stream_free(byte_stream *stream);

#endif
