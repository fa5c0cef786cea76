/* The kernel for any CPU. It treats a 64-bit number as eight bytes side by side. */
#include "text/kernel.h"

#include <string.h>

#define EACH(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Eight bytes, the first lowest. */
static uint64_t load(const char *text)
{
    uint64_t bytes;
    memcpy(&bytes, text, sizeof bytes);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    bytes = __builtin_bswap64(bytes);
#endif
    return bytes;
}

/* Sets the top bit of each byte from `least` to `most`, which are ASCII. */
static uint64_t within(uint64_t bytes, unsigned least, unsigned most)
{
    uint64_t low = bytes & EACH(0x7f);
    return (low + EACH(0x80 - least)) & ~(low + EACH(0x7f - most)) & ~bytes & EACH(0x80);
}

/* Gathers the top bit of each byte. */
static uint64_t top_bits(uint64_t bytes)
{
    return ((bytes & EACH(0x80)) * UINT64_C(0x0002040810204081)) >> 56;
}

static void mark_unspaced(const char *text, size_t blocks, uint64_t *word)
{
    for (size_t block = 0; block < blocks; block++) {
        uint64_t spaces = 0;
        for (unsigned at = 0; at < KERNEL_BLOCK; at += 8, text += 8) {
            uint64_t bytes = load(text);
            spaces |= top_bits(within(bytes, '\t', '\r') | within(bytes, ' ', ' ')) << at;
        }
        word[block] = ~spaces;
    }
}

static void mark_letters(const char *text, size_t blocks, uint64_t *word, uint64_t *high)
{
    for (size_t block = 0; block < blocks; block++) {
        uint64_t letters = 0;
        uint64_t beyond = 0;
        for (unsigned at = 0; at < KERNEL_BLOCK; at += 8, text += 8) {
            uint64_t bytes = load(text);
            letters |= top_bits(within(bytes | EACH(0x20), 'a', 'z')) << at;
            beyond |= top_bits(bytes) << at;
        }
        word[block] = letters | beyond;
        high[block] = beyond;
    }
}

static uint32_t *list_edges(const bit_places *places, const uint64_t *edges, size_t blocks,
                            uint32_t base, uint32_t *out)
{
    (void)places;
    for (size_t block = 0; block < blocks; block++, base += KERNEL_BLOCK) {
        for (uint64_t bits = edges[block]; bits != 0; bits &= bits - 1) {
            *out++ = base + (uint32_t)__builtin_ctzll(bits);
        }
    }
    return out;
}

static bool lower_ascii(const char *text, size_t size, char *out)
{
    unsigned seen = 0;
    for (size_t i = 0; i < size; i++) {
        unsigned byte = (unsigned char)text[i];
        seen |= byte;
        out[i] = (char)(byte | (unsigned)(byte - 'A' < 26) << 5);
    }
    return seen < 0x80;
}

static size_t count_lines(const char *text, size_t size)
{
    size_t lines = 0;
    size_t at = 0;
    for (; size - at >= 8; at += 8) {
        lines += (size_t)(((within(load(text + at), '\n', '\n') >> 7) * EACH(1)) >> 56);
    }
    for (; at < size; at++) {
        lines += text[at] == '\n';
    }
    return lines;
}

const kernel *kernel_plain(void)
{
    static const kernel PLAIN = {"plain",    mark_unspaced, mark_letters,
                                 list_edges, lower_ascii,   count_lines};
    return &PLAIN;
}
