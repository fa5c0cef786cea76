/* Unsigned numbers in seven-bit groups, the lowest first. */
#ifndef BASE_VARINT_H
#define BASE_VARINT_H

#include <stddef.h>
#include <stdint.h>

enum {
    VARINT_MAX_SIZE = 10
};

static inline size_t varint_size(uint64_t number)
{
    size_t size = 1;
    for (; number >= 0x80; number >>= 7) {
        size++;
    }
    return size;
}

/* Returns the end of what it wrote. */
static inline char *varint_write(char *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7) {
        *out++ = (char)(number | 0x80);
    }
    *out++ = (char)number;
    return out;
}

/* Returns the end of what it read, or NULL if the number is cut short or too long. */
static inline const char *varint_read(const char *in, const char *end, uint64_t *number)
{
    uint64_t sum = 0;
    for (unsigned shift = 0; in < end && shift < 64; shift += 7) {
        uint8_t byte = (uint8_t)*in++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *number = sum;
            return in;
        }
    }
    return NULL;
}

#endif
