#include "apps/millrace/gen_lines.h"

#include "base/array.h"
#include "base/random.h"
#include "record/number_text.h"

enum {
    TEXT_VOCABULARY = (1 << 18) - 1,
    TEXT_LINE_SIZE = 66, /* a line ends with the word that passes this */
    WORD_LETTERS = 9,
    WORDS_A_LINE = 10,
    BYTES_A_DISTINCT_WORD = 40, /* so that each comes four times on average */
    RECORD_KEY_SIZE = 10,
    RECORD_FILLER_SIZE = 70,
    SKEWED_KEYS = (1 << 20) - 1,
    BYTES_A_NODE = 128
};

typedef struct text_word {
    char letters[15];
    uint8_t size;
} text_word;

struct gen_lines {
    gen_request request;
    uint64_t random;
    uint64_t line_number;
    text_word vocabulary[]; /* for text, the most frequent first */
};

/* Below `limit`, with chances close to Zipf's law: each doubling of the rank is as likely. */
static uint64_t draw_zipf(uint64_t *random, uint64_t limit)
{
    uint64_t doublings = 64 - (uint64_t)__builtin_clzll(limit);
    for (;;) {
        uint64_t first = UINT64_C(1) << random_below(random, doublings);
        uint64_t rank = first + random_below(random, first);
        if (rank <= limit) {
            return rank - 1;
        }
    }
}

static uint64_t draw(gen_lines *lines, uint64_t limit)
{
    return lines->request.skew ? draw_zipf(&lines->random, limit)
                               : random_below(&lines->random, limit);
}

/* Spends evenly spread bits on `count` characters, out of the `choices` that start at `first`. */
static char *put_characters(char *out, uint64_t bits, size_t count, char first, uint64_t choices)
{
    for (size_t i = 0; i < count; i++) {
        *out++ = (char)(first + (char)scale_below(bits, choices));
        bits *= choices;
    }
    return out;
}

/* As in a language, rarer words are longer. */
static void fill_vocabulary(text_word *vocabulary, size_t count)
{
    uint64_t random = 0;
    for (uint64_t rank = 0; rank < count; rank++) {
        uint64_t shortest = 2 + (63 - (uint64_t)__builtin_clzll(rank + 1)) / 4;
        text_word *word = &vocabulary[rank];
        word->size = (uint8_t)(shortest + random_below(&random, shortest + 1));
        put_characters(word->letters, random_next(&random), word->size, 'a', 26);
    }
}

static char *put_text(gen_lines *lines, char *out)
{
    for (const char *full = out + TEXT_LINE_SIZE; out < full;) {
        bool hot = lines->request.skew && random_below(&lines->random, 2) == 0;
        uint64_t rank = hot ? 0 : draw_zipf(&lines->random, TEXT_VOCABULARY);
        const text_word *word = &lines->vocabulary[rank];
        memcpy(out, word->letters, sizeof word->letters);
        out += word->size;
        *out++ = ' ';
    }
    out[-1] = '\n';
    return out;
}

/* One to one on 42 bits, which nine letters can tell apart; the result is in the top bits. */
static uint64_t scramble_word(uint64_t number)
{
    const uint64_t mask = (UINT64_C(1) << 42) - 1;
    number = ((number + 1) * UINT64_C(0x9e3779b97f4a7c15)) & mask;
    number = ((number ^ (number >> 21)) * UINT64_C(0xbf58476d1ce4e5b9)) & mask;
    return (number ^ (number >> 21)) << 22;
}

static char *put_distinct(gen_lines *lines, char *out)
{
    uint64_t words = lines->request.size / BYTES_A_DISTINCT_WORD;
    for (int i = 0; i < WORDS_A_LINE; i++) {
        uint64_t word = draw(lines, words > 0 ? words : 1);
        out = put_characters(out, scramble_word(word), WORD_LETTERS, 'a', 26);
        *out++ = ' ';
    }
    out[-1] = '\n';
    return out;
}

/* The record's number follows its key, so sorting whole lines equals a stable sort by key. */
static char *put_record(gen_lines *lines, char *out)
{
    uint64_t key = lines->request.skew ? draw(lines, SKEWED_KEYS) : random_next(&lines->random);
    for (int half = 0; half < 2; half++) {
        out = put_characters(out, random_next(&key), RECORD_KEY_SIZE / 2, ' ', '~' - ' ' + 1);
    }
    *out++ = ' ';
    for (int shift = 60; shift >= 0; shift -= 4) {
        *out++ = "0123456789ABCDEF"[(lines->line_number >> shift) & 15];
    }
    *out++ = ' ';
    for (int i = 0; i < RECORD_FILLER_SIZE; i += 7) {
        memset(out + i, 'A' + (int)random_below(&lines->random, 26), 7);
    }
    out += RECORD_FILLER_SIZE;
    *out++ = '\r';
    *out++ = '\n';
    return out;
}

static char *put_edge(gen_lines *lines, char *out)
{
    uint64_t nodes = lines->request.size / BYTES_A_NODE + 2;
    out = number_write_digits(out, random_below(&lines->random, nodes));
    *out++ = ' ';
    out = number_write_digits(out, draw(lines, nodes));
    *out++ = '\n';
    return out;
}

gen_lines *gen_lines_new(const gen_request *request, failure *why)
{
    size_t words = request->kind == GEN_TEXT ? TEXT_VOCABULARY : 0;
    gen_lines *lines = array_new(1, sizeof *lines + words * sizeof(text_word), why);
    if (lines != NULL) {
        lines->request = *request;
        lines->random = random_next(&(uint64_t){request->seed});
        fill_vocabulary(lines->vocabulary, words);
    }
    return lines;
}

size_t gen_lines_next(gen_lines *lines, char *out)
{
    static char *(*const put_line[])(gen_lines *, char *) = {
        [GEN_TEXT] = put_text,
        [GEN_DISTINCT] = put_distinct,
        [GEN_RECORDS] = put_record,
        [GEN_GRAPH] = put_edge,
    };
    const char *end = put_line[lines->request.kind](lines, out);
    lines->line_number++;
    return (size_t)(end - out);
}
