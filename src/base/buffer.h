/* Growing bytes, and the portable encoding of messages and saved records. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/failure.h"

/* Starts zeroed. Running out of memory sets `failed` and makes later writes do nothing, so one
 * buffer_check covers many writes. */
typedef struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
} buffer;

void buffer_free(buffer *out);
void buffer_clear(buffer *out);

/* Makes room for `extra` more bytes and returns where they go, or NULL. The size is unchanged. */
char *buffer_reserve(buffer *out, size_t extra);

void buffer_append(buffer *out, const void *data, size_t size);

/* Leaves a NUL after the text, outside `size`. */
void buffer_printf(buffer *out, const char *format, ...) MR_PRINTF(2, 3);

void buffer_put_u64(buffer *out, uint64_t number);
void buffer_put_double(buffer *out, double number);
void buffer_put_bytes(buffer *out, mr_bytes bytes);
void buffer_put_string(buffer *out, const char *text);

static inline bool buffer_check(const buffer *out, failure *why)
{
    return !out->failed || fail_memory(why);
}

/* Never "no value", even when empty. */
static inline mr_bytes buffer_bytes(const buffer *out)
{
    return mr_bytes_of(out->data != NULL ? out->data : "", out->size);
}

/* Reads what the buffer_put functions wrote. Malformed input sets `failed`, and reads as zeros and
 * empty strings from there on. Bytes and strings point into the input. */
typedef struct cursor {
    mr_bytes rest;
    bool failed;
} cursor;

static inline cursor cursor_over(mr_bytes bytes)
{
    return (cursor){.rest = bytes};
}

uint64_t cursor_u64(cursor *in);
uint32_t cursor_u32(cursor *in);
double cursor_double(cursor *in);
mr_bytes cursor_bytes(cursor *in);
const char *cursor_string(cursor *in);

/* A number of items that follow, each of at least one byte: safe to allocate by. */
size_t cursor_count(cursor *in);

/* Fails with "WHAT is malformed" if any read did. */
static inline bool cursor_check(const cursor *in, const char *what, failure *why)
{
    return !in->failed || fail(why, "%s is malformed", what);
}

#endif
