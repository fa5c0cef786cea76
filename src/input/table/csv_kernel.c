#include "input/table/csv_kernel.h"

#include "base/copy.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum {
    BLOCK = 64
};

/* A bit for each byte of a block, the first lowest. */
typedef struct block_masks {
    uint64_t separators;
    uint64_t feeds;
    uint64_t returns;
    uint64_t quotes;
    uint64_t beyond_ascii; /* only whether it is zero counts */
} block_masks;

/* The state at a place outside quotes, and not just after them. */
static csv_state state_outside(csv_syntax syntax, const char *text, size_t at)
{
    while (at > 0 && text[at - 1] == ' ' && syntax.separator != ' ') {
        at--;
    }
    bool starts = at == 0 || text[at - 1] == syntax.separator || is_line_end(text[at - 1]);
    return starts ? CSV_FIELD_START : CSV_UNQUOTED;
}

/* For a block with a stray quote, spaces around quotes, or an error. Marks the bytes to ignore. */
static uint64_t mark_quoted_slowly(csv_syntax syntax, mr_bytes text, size_t base, csv_state *state,
                                   size_t *error)
{
    csv_state now = *state == CSV_UNQUOTED ? state_outside(syntax, text.data, base) : *state;
    uint64_t quoted = 0;
    for (size_t i = 0; i < BLOCK && base + i < text.size; i++) {
        csv_state next = csv_step(syntax, now, text.data[base + i]);
        if (csv_step_is_error(now, next)) {
            *error = base + i;
            return quoted | UINT64_MAX << i;
        }
        quoted |= (uint64_t)(next == CSV_QUOTED) << i;
        now = next;
    }
    *state = now >= CSV_QUOTED ? now : CSV_UNQUOTED;
    return quoted;
}

/* Quotes usually alternate, so that their parity marks what is quoted. Between blocks,
 * CSV_UNQUOTED stands for all states outside quotes. */
static ALWAYS_INLINE uint64_t mark_quoted(csv_syntax syntax, mr_bytes text, size_t base,
                                          uint64_t quotes, uint64_t ends, csv_state *state,
                                          size_t *error)
{
    uint64_t quoted = quotes;
#pragma GCC unroll 6
    for (int step = 0; step < 6; step++) {
        quoted ^= quoted << (1 << step);
    }
    quoted ^= *state == CSV_QUOTED ? UINT64_MAX : 0;
    uint64_t closing = quotes & ~quoted;
    uint64_t after_closing = closing << 1 | (*state == CSV_AFTER_QUOTE);
    bool starts = base == 0 || (text.data[base - 1] == syntax.separator) |
                                   (text.data[base - 1] == '\n') | (text.data[base - 1] == '\r');
    uint64_t may_open = ends << 1 | starts | after_closing;
    if (((quotes & quoted & ~may_open) | (after_closing & ~(ends | quotes))) != 0 ||
        *state == CSV_CLOSED) {
        csv_state slow = *state;
        quoted = mark_quoted_slowly(syntax, text, base, &slow, error);
        *state = slow;
        return quoted;
    }
    *state = CSV_UNQUOTED + (unsigned)(quoted >> 63) + 2 * (unsigned)(closing >> 63);
    return quoted;
}

/* Defined for no bits too, as the loops below write some entries too many to save branches. */
static ALWAYS_INLINE uint32_t lowest_bit(uint64_t bits)
{
    return bits != 0 ? (uint32_t)__builtin_ctzll(bits) : 64;
}

static ALWAYS_INLINE void list_fields(uint64_t bits, size_t count, uint32_t base, uint32_t *out)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++, bits &= bits - 1) {
        out[i] = base + lowest_bit(bits);
    }
    for (size_t done = 8; done < count; done += 8) {
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++, bits &= bits - 1) {
            out[done + i] = base + lowest_bit(bits);
        }
    }
}

static ALWAYS_INLINE void list_records(uint64_t lines, uint64_t ends, uint32_t before, uint32_t *out)
{
    do {
#pragma GCC unroll 2
        for (size_t i = 0; i < 2; i++, lines &= lines - 1) {
            *out++ = before + (uint32_t)__builtin_popcountll(ends & (lines ^ (lines - 1)));
        }
    } while (lines != 0);
}

static ALWAYS_INLINE void index_text(csv_syntax syntax, mr_bytes text, csv_index *index,
                                     block_masks (*classify)(const char *, char))
{
    uint32_t *field_ends = index->field_ends;
    uint32_t *record_ends = index->record_ends;
    size_t fields = 0;
    size_t records = 0;
    uint64_t beyond_ascii = 0;
    uint64_t after_return = 0;
    csv_state state = CSV_UNQUOTED;
    index->error = SIZE_MAX;
    index->has_quotes = false;
    size_t stop = text.size;
    for (size_t base = 0; base < stop && fields < CSV_INDEX_FIELDS; base += BLOCK) {
        block_masks masks = classify(text.data + base, syntax.separator);
        uint64_t lines = masks.feeds | masks.returns;
        uint64_t ends = masks.separators | lines;
        if ((masks.quotes != 0 || state != CSV_UNQUOTED) && syntax.quotes) {
            ends &= ~mark_quoted(syntax, text, base, masks.quotes, ends, &state, &index->error);
            index->has_quotes = true;
            stop = index->error == SIZE_MAX ? stop : 0;
        }
        if (text.size - base < BLOCK) {
            ends &= (UINT64_C(1) << (text.size - base)) - 1;
        }
        ends &= ~(masks.feeds & (masks.returns << 1 | after_return));
        after_return = masks.returns >> 63;
        beyond_ascii |= masks.beyond_ascii;
        lines &= ends;
        size_t count = (size_t)__builtin_popcountll(ends);
        list_fields(ends, count, (uint32_t)base, field_ends + fields);
        list_records(lines, ends, (uint32_t)fields, record_ends + records);
        fields += count;
        records += (size_t)__builtin_popcountll(lines);
    }
    index->fields = fields;
    index->records = records;
    index->beyond_ascii = beyond_ascii != 0;
}

#define EACH_BYTE UINT64_C(0x0101010101010101)

static ALWAYS_INLINE uint64_t match_word(uint64_t word, char byte)
{
    uint64_t differs = word ^ EACH_BYTE * (uint8_t)byte;
    uint64_t same = ~(((differs & EACH_BYTE * 0x7f) + EACH_BYTE * 0x7f) | differs) & EACH_BYTE << 7;
    return same * UINT64_C(0x0002040810204081) >> 56;
}

static ALWAYS_INLINE block_masks classify_plain(const char *block, char separator)
{
    block_masks masks = {0};
    for (size_t at = 0; at < BLOCK; at += 8) {
        uint64_t word = load_little_endian(block + at);
        masks.separators |= match_word(word, separator) << at;
        masks.feeds |= match_word(word, '\n') << at;
        masks.returns |= match_word(word, '\r') << at;
        masks.quotes |= match_word(word, '"') << at;
        masks.beyond_ascii |= word & EACH_BYTE << 7;
    }
    return masks;
}

static void index_plain(csv_syntax syntax, mr_bytes text, csv_index *index)
{
    index_text(syntax, text, index, classify_plain);
}

#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2,bmi,popcnt")))

AVX2 static ALWAYS_INLINE uint64_t match_avx2(__m256i low, __m256i high, char byte)
{
    __m256i wanted = _mm256_set1_epi8(byte);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) |
           (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) << 32;
}

AVX2 static ALWAYS_INLINE block_masks classify_avx2(const char *block, char separator)
{
    __m256i low = _mm256_loadu_si256((const void *)block);
    __m256i high = _mm256_loadu_si256((const void *)(block + 32));
    return (block_masks){match_avx2(low, high, separator), match_avx2(low, high, '\n'),
                         match_avx2(low, high, '\r'), match_avx2(low, high, '"'),
                         (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(low, high))};
}

AVX2 static void index_avx2(csv_syntax syntax, mr_bytes text, csv_index *index)
{
    index_text(syntax, text, index, classify_avx2);
}
#endif

size_t csv_kernel_list(csv_kernel *usable[CSV_MOST_KERNELS])
{
    size_t count = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("popcnt")) {
        usable[count++] = index_avx2;
    }
#endif
    usable[count++] = index_plain;
    return count;
}
