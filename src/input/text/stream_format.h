/* What the formats that read a stream of bytes share: compressed files, archives, heads, sampling
 * and --skip-bad-files. Such a format only has to turn a range of the stream into records. */
#ifndef INPUT_TEXT_STREAM_FORMAT_H
#define INPUT_TEXT_STREAM_FORMAT_H

#include "input/file_format.h"
#include "input/text/record_buffer.h"
#include "input/text/text_stream.h"

/* A packed file's stream is read whole, whatever `range` says. */
typedef bool stream_range_fn(file_context *context, byte_range range, failure *why);

/* The state of such a format. */
typedef struct stream_state {
    text_stream text;
    record_buffer held;
    buffer boundary_memory;
    stream_range_fn *read_range;
    stream_range_fn *verify; /* refuses a file whose records are bad; or NULL */
} stream_state;

void stream_state_free(void *state);

/* Takes a file that is not packed to be splittable. */
bool stream_probe(file_context *context, failure *why);

/* What an open compressed file says that it unpacks to. That is the size of one frame, and gzip's
 * wraps at 4 GiB, so it can be far too small; 0 if it is below the stored size. */
bool stream_stated_size(const byte_stream *bytes, uint64_t *size, failure *why);

/* Whether a packed file holds one file that could be split if it were plain. False on failure. */
bool stream_could_split(byte_stream *bytes, const input_file *file, failure *why);

/* A sample may start midway only if `positions_are_offsets`, since its positions must agree with
 * those of a full reading. */
bool stream_read(file_context *context, stream_range_fn *read_records, bool positions_are_offsets,
                 failure *why);

#endif
