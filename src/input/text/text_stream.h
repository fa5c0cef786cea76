/* A file's bytes as UTF-8 without a byte-order mark. Formats that are not text pass unchanged. */
#ifndef INPUT_TEXT_TEXT_STREAM_H
#define INPUT_TEXT_TEXT_STREAM_H

#include "input/byte_stream.h"
#include "input/format.h"
#include "input/text/encoding.h"

enum {
    TEXT_LEAST_READ = 16 /* room for any one character */
};

typedef struct text_stream {
    encoding declared;
    byte_stream *bytes;
    encoding encoding; /* of the open file */
    iconv_t converter;
    const char *converts_from; /* NULL while there is no converter */
    buffer raw;
    mr_bytes pending; /* the part of `raw` that is yet to be converted */
} text_stream;

/* For a zeroed stream, which borrows `bytes`. Does nothing the second time. */
bool text_stream_init(text_stream *text, byte_stream *bytes, failure *why);
void text_stream_free(text_stream *text);

/* Once `bytes` is open: refuses what the format cannot read, and learns the encoding. */
bool text_stream_examine(text_stream *text, failure *why);

/* Goes on with this range of a plain file, or from the start of an unpacked one. */
bool text_stream_select(text_stream *text, uint64_t start, uint64_t end, failure *why);

/* Gives no bytes only at the end. */
bool text_stream_read(text_stream *text, char *data, size_t size, size_t *got, failure *why);

/* Whether the file has a CR and no LF. Select a range afterwards. */
bool text_stream_has_cr_lines(text_stream *text, bool *cr_lines, failure *why);

/* Reads the whole file, to refuse it if it is damaged. A plain one can be selected again. */
bool text_stream_verify(text_stream *text, failure *why);

#endif
