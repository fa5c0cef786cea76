/* The kernel for 64-bit Arm, where every CPU has NEON. */
#include "input/text/word_kernel.h"

#if defined(__aarch64__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__

#include <arm_neon.h>

enum {
    WIDTH = 16
};

static uint8x16_t load(const char *text)
{
    return vld1q_u8((const uint8_t *)text);
}

static uint8x16_t within(uint8x16_t bytes, uint8_t least, uint8_t most)
{
    return vcleq_u8(vsubq_u8(bytes, vdupq_n_u8(least)), vdupq_n_u8((uint8_t)(most - least)));
}

static uint8x16_t spaces(uint8x16_t bytes)
{
    return vorrq_u8(within(bytes, '\t', '\r'), vceqq_u8(bytes, vdupq_n_u8(' ')));
}

static uint8x16_t beyond_ascii(uint8x16_t bytes)
{
    return vcgeq_u8(bytes, vdupq_n_u8(0x80));
}

static uint8x16_t letters(uint8x16_t bytes)
{
    return vorrq_u8(beyond_ascii(bytes), within(vorrq_u8(bytes, vdupq_n_u8(0x20)), 'a', 'z'));
}

static uint8x16_t lead_bytes(uint8x16_t bytes)
{
    return vcgeq_u8(bytes, vdupq_n_u8(0xc0));
}

/* NEON cannot gather a bit from each byte, so give each byte its bit's value and add neighbours. */
static inline uint64_t mask_of(const char *block, uint8x16_t (*test)(uint8x16_t))
{
    uint8x16_t values = vreinterpretq_u8_u64(vdupq_n_u64(UINT64_C(0x8040201008040201)));
    uint8x16_t first =
        vpaddq_u8(vandq_u8(test(load(block)), values), vandq_u8(test(load(block + WIDTH)), values));
    uint8x16_t second = vpaddq_u8(vandq_u8(test(load(block + 2 * WIDTH)), values),
                                  vandq_u8(test(load(block + 3 * WIDTH)), values));
    uint8x16_t sums = vpaddq_u8(first, second);
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

static void mark_unspaced(const char *text, size_t blocks, uint64_t *word)
{
    for (size_t block = 0; block < blocks; block++) {
        word[block] = ~mask_of(text + block * KERNEL_BLOCK, spaces);
    }
}

static void mark_letters(const char *text, size_t blocks, uint64_t *word)
{
    for (size_t block = 0; block < blocks; block++) {
        word[block] = mask_of(text + block * KERNEL_BLOCK, letters);
    }
}

static size_t mark_leads(const char *text, size_t blocks, uint64_t *leads)
{
    size_t count = 0;
    for (size_t block = 0; block < blocks; block++, text += KERNEL_BLOCK) {
        leads[block] = mask_of(text, lead_bytes);
        count += (size_t)__builtin_popcountll(mask_of(text, beyond_ascii));
    }
    return count;
}

/* Writes eight offsets for every eight bits and keeps those that count, so nothing branches. */
static uint32_t *list_edges(const bit_places *places, const uint64_t *edges, size_t blocks,
                            uint32_t base, uint32_t *out)
{
    uint32x4_t offset = vdupq_n_u32(base);
    for (size_t block = 0; block < blocks; block++) {
        uint64_t bits = edges[block];
        uint64_t counts = vget_lane_u64(vreinterpret_u64_u8(vcnt_u8(vcreate_u8(bits))), 0);
#pragma GCC unroll 8
        for (unsigned shift = 0; shift < KERNEL_BLOCK; shift += 8) {
            uint16x8_t found = vmovl_u8(vld1_u8(places->of[(uint8_t)(bits >> shift)]));
            vst1q_u32(out, vaddw_u16(offset, vget_low_u16(found)));
            vst1q_u32(out + 4, vaddw_high_u16(offset, found));
            out += (uint8_t)(counts >> shift);
            offset = vaddq_u32(offset, vdupq_n_u32(8));
        }
    }
    return out;
}

static void lower_ascii(const char *text, size_t size, char *out)
{
    size_t at = 0;
    for (; size - at >= WIDTH; at += WIDTH) {
        uint8x16_t bytes = load(text + at);
        uint8x16_t change = vandq_u8(within(bytes, 'A', 'Z'), vdupq_n_u8(0x20));
        vst1q_u8((uint8_t *)out + at, vorrq_u8(bytes, change));
    }
    kernel_plain()->lower_ascii(text + at, size - at, out + at);
}

static size_t count_lines(const char *text, size_t size)
{
    size_t lines = 0;
    size_t at = 0;
    while (size - at >= WIDTH) {
        uint8x16_t counts = vdupq_n_u8(0);
        for (unsigned round = 0; round < UINT8_MAX && size - at >= WIDTH; round++, at += WIDTH) {
            counts = vsubq_u8(counts, vceqq_u8(load(text + at), vdupq_n_u8('\n')));
        }
        lines += vaddlvq_u8(counts);
    }
    return lines + kernel_plain()->count_lines(text + at, size - at);
}

const kernel *kernel_neon(void)
{
    static const kernel VECTOR = {"neon",     mark_unspaced, mark_letters, mark_leads,
                                  list_edges, lower_ascii,   count_lines};
    return &VECTOR;
}

#else

const kernel *kernel_neon(void)
{
    return NULL;
}

#endif
