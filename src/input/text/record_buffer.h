/* The buffer that input is read into. It stays small enough for the cache, but for as long as a
 * large record takes. */
#ifndef INPUT_TEXT_RECORD_BUFFER_H
#define INPUT_TEXT_RECORD_BUFFER_H

#include "base/buffer.h"
#include "base/region.h"

/* Starts zeroed. */
typedef struct record_buffer {
    char *data;
    size_t size;
    buffer small;
    region large;
    uint64_t small_reads; /* since `large` was last needed */
} record_buffer;

/* Drops the first `used` bytes, and leaves room for READ_SIZE + 1 after the rest, which are never
 * more than `most`. */
bool record_buffer_shift(record_buffer *held, size_t used, size_t most, failure *why);

/* Drops everything, and gives back what a large record took. */
void record_buffer_clear(record_buffer *held);

void record_buffer_free(record_buffer *held);

#endif
