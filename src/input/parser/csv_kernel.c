#include "input/parser/csv_kernel.h"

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

/* Writes `base` plus the place of each bit. Like list_records, it may write a few entries too many,
 * to save branches. */
typedef void field_lister(uint64_t bits, uint32_t base, uint32_t *out);

static ALWAYS_INLINE void list_records(uint64_t lines, uint64_t ends, uint32_t before,
                                       uint32_t *out)
{
    do {
#pragma GCC unroll 2
        for (size_t i = 0; i < 2; i++, lines &= lines - 1) {
            *out++ = before + (uint32_t)__builtin_popcountll(ends & (lines ^ (lines - 1)));
        }
    } while (lines != 0);
}

static ALWAYS_INLINE void index_text(csv_syntax syntax, mr_bytes text, csv_index *index,
                                     block_masks (*classify)(const char *, char),
                                     field_lister *list_fields)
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
        list_fields(ends, (uint32_t)base, field_ends + fields);
        list_records(lines, ends, (uint32_t)fields, record_ends + records);
        fields += (size_t)__builtin_popcountll(ends);
        records += (size_t)__builtin_popcountll(lines);
    }
    index->fields = fields;
    index->records = records;
    index->beyond_ascii = beyond_ascii != 0;
}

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

static ALWAYS_INLINE void list_fields_plain(uint64_t bits, uint32_t base, uint32_t *out)
{
    do {
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++, bits &= bits - 1) {
            *out++ = base + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
        }
    } while (bits != 0);
}

static void index_plain(csv_syntax syntax, mr_bytes text, csv_index *index)
{
    index_text(syntax, text, index, classify_plain, list_fields_plain);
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

/* For each byte, the places of its set bits, a byte for each. */
#define PLACE(byte, bit)                                                                           \
    ((uint64_t)((byte) >> (bit)&1) * (bit) << 8 * __builtin_popcount((byte) & ((1 << (bit)) - 1)))
#define PLACES_1(b)                                                                                \
    (PLACE(b, 1) | PLACE(b, 2) | PLACE(b, 3) | PLACE(b, 4) | PLACE(b, 5) | PLACE(b, 6) |           \
     PLACE(b, 7))
#define PLACES_4(b) PLACES_1(b), PLACES_1((b) + 1), PLACES_1((b) + 2), PLACES_1((b) + 3)
#define PLACES_16(b) PLACES_4(b), PLACES_4((b) + 4), PLACES_4((b) + 8), PLACES_4((b) + 12)
#define PLACES_64(b) PLACES_16(b), PLACES_16((b) + 16), PLACES_16((b) + 32), PLACES_16((b) + 48)
static const uint64_t PLACES[256] = {PLACES_64(0), PLACES_64(64), PLACES_64(128), PLACES_64(192)};

AVX2 static ALWAYS_INLINE void list_fields_avx2(uint64_t bits, uint32_t base, uint32_t *out)
{
    __m256i bases = _mm256_set1_epi32((int)base);
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++, bits >>= 8) {
        __m256i places = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&PLACES[bits & 0xff]));
        _mm256_storeu_si256((void *)out, _mm256_add_epi32(places, bases));
        out += __builtin_popcountll(bits & 0xff);
        bases = _mm256_add_epi32(bases, _mm256_set1_epi32(8));
        __asm__("" : "+x"(bases)); /* or GCC builds eight constants anew for each block */
    }
}

AVX2 static void index_avx2(csv_syntax syntax, mr_bytes text, csv_index *index)
{
    index_text(syntax, text, index, classify_avx2, list_fields_avx2);
}

/* The first eight bytes of four fields, and their sizes. */
AVX2 static ALWAYS_INLINE __m256i load_fields(csv_fields fields, size_t row, __m256i *sizes)
{
    long long words[4];
    long long bounds[4];
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        mr_bytes field = csv_field_at(fields, row + i);
        memcpy(&words[i], field.data, sizeof words[i]);
        bounds[i] = (long long)field.size;
    }
    *sizes = _mm256_setr_epi64x(bounds[0], bounds[1], bounds[2], bounds[3]);
    return _mm256_setr_epi64x(words[0], words[1], words[2], words[3]);
}

AVX2 static size_t parse_integers_avx2(const csv_fields *column, size_t row, size_t rows,
                                       int64_t *out)
{
    csv_fields fields = *column;
    const __m256i zero = _mm256_setzero_si256();
    const __m256i one = _mm256_set1_epi64x(1);
    const __m256i eight = _mm256_set1_epi64x(8);
    const __m256i first_byte = _mm256_set1_epi64x(0xff);
    for (; row + 4 <= rows; row += 4) {
        __m256i sizes;
        __m256i words = load_fields(fields, row, &sizes);
        __m256i negative = _mm256_cmpeq_epi64(words & first_byte, _mm256_set1_epi64x('-'));
        __m256i counts = _mm256_add_epi64(sizes, negative);
        __m256i digits = _mm256_srlv_epi64(words, negative & eight) ^ _mm256_set1_epi8('0');
        __m256i wrong =
            _mm256_cmpgt_epi64(sizes, eight) | _mm256_cmpeq_epi64(counts, zero) |
            (_mm256_cmpeq_epi64(digits & first_byte, zero) & _mm256_cmpgt_epi64(counts, one));
        digits = _mm256_sllv_epi64(digits, _mm256_slli_epi64(_mm256_sub_epi64(eight, counts), 3));
        wrong |= _mm256_subs_epu8(digits, _mm256_set1_epi8(9));
        if (!_mm256_testz_si256(wrong, wrong)) {
            break;
        }
        __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
        __m256i fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
        __m256i values = _mm256_add_epi64(_mm256_mul_epu32(fours, _mm256_set1_epi64x(10000)),
                                          _mm256_srli_epi64(fours, 32));
        _mm256_storeu_si256((void *)(out + row), _mm256_sub_epi64(values ^ negative, negative));
    }
    return row;
}
#endif

size_t csv_kernel_list(const csv_kernel *usable[CSV_MOST_KERNELS])
{
    size_t count = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("popcnt")) {
        static const csv_kernel VECTOR = {index_avx2, parse_integers_avx2};
        usable[count++] = &VECTOR;
    }
#endif
    static const csv_kernel PLAIN = {index_plain, NULL};
    usable[count++] = &PLAIN;
    return count;
}
