/* The kernel for any CPU. It treats a 64-bit number as eight bytes side by side. */
#include "input/text/word_kernel.h"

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

static size_t count_top_bits(uint64_t bytes)
{
    return (size_t)(((bytes >> 7 & EACH(1)) * EACH(1)) >> 56);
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

static void mark_letters(const char *text, size_t blocks, uint64_t *word)
{
    for (size_t block = 0; block < blocks; block++) {
        uint64_t letters = 0;
        for (unsigned at = 0; at < KERNEL_BLOCK; at += 8, text += 8) {
            uint64_t bytes = load(text);
            letters |= top_bits(bytes | within(bytes | EACH(0x20), 'a', 'z')) << at;
        }
        word[block] = letters;
    }
}

static size_t mark_leads(const char *text, size_t blocks, uint64_t *leads)
{
    size_t beyond = 0;
    for (size_t block = 0; block < blocks; block++) {
        uint64_t found = 0;
        for (unsigned at = 0; at < KERNEL_BLOCK; at += 8, text += 8) {
            uint64_t bytes = load(text);
            found |= top_bits(bytes & bytes << 1) << at;
            beyond += count_top_bits(bytes);
        }
        leads[block] = found;
    }
    return beyond;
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

static void lower_ascii(const char *text, size_t size, char *out)
{
    size_t at = 0;
    for (uint64_t bytes = 0; size - at >= sizeof bytes; at += sizeof bytes) {
        memcpy(&bytes, text + at, sizeof bytes);
        bytes |= within(bytes, 'A', 'Z') >> 2;
        memcpy(out + at, &bytes, sizeof bytes);
    }
    for (; at < size; at++) {
        out[at] = (char)(text[at] >= 'A' && text[at] <= 'Z' ? text[at] | 0x20 : text[at]);
    }
}

static size_t count_lines(const char *text, size_t size)
{
    size_t lines = 0;
    size_t at = 0;
    for (; size - at >= 8; at += 8) {
        lines += count_top_bits(within(load(text + at), '\n', '\n'));
    }
    for (; at < size; at++) {
        lines += text[at] == '\n';
    }
    return lines;
}

const kernel *kernel_plain(void)
{
    static const kernel PLAIN = {"plain",    mark_unspaced, mark_letters, mark_leads,
                                 list_edges, lower_ascii,   count_lines};
    return &PLAIN;
}
