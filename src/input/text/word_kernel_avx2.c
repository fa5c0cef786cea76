/* The kernel for x86-64 with AVX2. */
#include "input/text/word_kernel.h"

#ifdef __x86_64__

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,popcnt")))

enum {
    WIDTH = 32
};

AVX2 static __m256i load(const char *text)
{
    return _mm256_loadu_si256((const __m256i *)text);
}

AVX2 static uint64_t top_bits(__m256i first, __m256i second)
{
    uint64_t low = (uint32_t)_mm256_movemask_epi8(first);
    uint64_t high = (uint32_t)_mm256_movemask_epi8(second);
    return low | high << WIDTH;
}

/* Each white-space byte has its own low four bits, so it is the byte that those look up. */
AVX2 static __m256i spaces(__m256i bytes)
{
    __m128i table = _mm_setr_epi8(' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', '\v', '\f', '\r', 0, 0);
    return _mm256_cmpeq_epi8(bytes, _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(table), bytes));
}

/* Moves the alphabet that starts at `first` to the bottom of the signed bytes, to compare once. */
AVX2 static __m256i in_alphabet(__m256i bytes, char first)
{
    __m256i moved = _mm256_add_epi8(bytes, _mm256_set1_epi8((char)(128 - first)));
    return _mm256_cmpgt_epi8(_mm256_set1_epi8(-128 + 26), moved);
}

/* Only the top bits count, which the bytes beyond ASCII have already. */
AVX2 static __m256i letters(__m256i bytes)
{
    return _mm256_or_si256(bytes, in_alphabet(_mm256_or_si256(bytes, _mm256_set1_epi8(0x20)), 'a'));
}

AVX2 static void mark_unspaced(const char *text, size_t blocks, uint64_t *word)
{
    for (size_t block = 0; block < blocks; block++, text += KERNEL_BLOCK) {
        word[block] = ~top_bits(spaces(load(text)), spaces(load(text + WIDTH)));
    }
}

AVX2 static void mark_letters(const char *text, size_t blocks, uint64_t *word)
{
    for (size_t block = 0; block < blocks; block++, text += KERNEL_BLOCK) {
        word[block] = top_bits(letters(load(text)), letters(load(text + WIDTH)));
    }
}

AVX2 static size_t mark_leads(const char *text, size_t blocks, uint64_t *leads)
{
    size_t count = 0;
    for (size_t block = 0; block < blocks; block++, text += KERNEL_BLOCK) {
        __m256i first = load(text);
        __m256i second = load(text + WIDTH);
        uint64_t beyond = top_bits(first, second);
        leads[block] = beyond & top_bits(_mm256_slli_epi16(first, 1), _mm256_slli_epi16(second, 1));
        count += (size_t)__builtin_popcountll(beyond);
    }
    return count;
}

/* Writes eight offsets for every eight bits and keeps those that count, so nothing branches. */
AVX2 static uint32_t *list_edges(const bit_places *places, const uint64_t *edges, size_t blocks,
                                 uint32_t base, uint32_t *out)
{
    const uint8_t *bytes = (const uint8_t *)edges;
    __m256i offset = _mm256_set1_epi32((int)base);
#pragma GCC unroll 8
    for (size_t i = 0; i < blocks * 8; i++) {
        unsigned bits = bytes[i];
        __m256i found = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)places->of[bits]));
        _mm256_storeu_si256((__m256i *)out, _mm256_add_epi32(found, offset));
        out += __builtin_popcount(bits);
        offset = _mm256_add_epi32(offset, _mm256_set1_epi32(8));
    }
    return out;
}

AVX2 static void lower_ascii(const char *text, size_t size, char *out)
{
    size_t at = 0;
    for (; size - at >= WIDTH; at += WIDTH) {
        __m256i bytes = load(text + at);
        __m256i change = _mm256_and_si256(in_alphabet(bytes, 'A'), _mm256_set1_epi8(0x20));
        _mm256_storeu_si256((__m256i *)(out + at), _mm256_or_si256(bytes, change));
    }
    kernel_plain()->lower_ascii(text + at, size - at, out + at);
}

AVX2 static size_t count_lines(const char *text, size_t size)
{
    __m256i line_end = _mm256_set1_epi8('\n');
    size_t lines = 0;
    size_t at = 0;
    for (; size - at >= KERNEL_BLOCK; at += KERNEL_BLOCK) {
        uint64_t ends = top_bits(_mm256_cmpeq_epi8(load(text + at), line_end),
                                 _mm256_cmpeq_epi8(load(text + at + WIDTH), line_end));
        lines += (size_t)__builtin_popcountll(ends);
    }
    return lines + kernel_plain()->count_lines(text + at, size - at);
}

const kernel *kernel_avx2(void)
{
    static const kernel VECTOR = {"avx2",     mark_unspaced, mark_letters, mark_leads,
                                  list_edges, lower_ascii,   count_lines};
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("popcnt") ? &VECTOR : NULL;
}

#else

const kernel *kernel_avx2(void)
{
    return NULL;
}

#endif
