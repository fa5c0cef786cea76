#include "input/text/tokeniser.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/buffer.h"
#include "input/text/unicode.h"

enum {
    MOST_BLOCKS = TOKENISER_WINDOW / KERNEL_BLOCK + 1,
    MOST_EDGES = TOKENISER_WINDOW + 2 + KERNEL_EDGE_SLACK,
    LONGEST_WORD = 1 << 30, /* with its lower case after it, it stays within 32-bit spans */
    LOAD_ROOM = 32          /* text kept after a batch's words, so that they load as vectors */
};

struct mr_words {
    const kernel *loops;
    mr_word_rule rule;
    bool lower;
    buffer lowered;
    uint64_t word[MOST_BLOCKS];
    uint32_t leads[TOKENISER_WINDOW + KERNEL_EDGE_SLACK];
    union {
        uint32_t edges[MOST_EDGES];
        mr_span spans[MOST_EDGES / 2];
    };
    bit_places places;
    unicode_cache unicode;
};

mr_words *tokeniser_new(const kernel *loops, mr_word_rule rule, bool lower, failure *why)
{
    mr_words *words = array_new(1, sizeof *words, why);
    if (words != NULL) {
        words->loops = loops;
        words->rule = rule;
        words->lower = lower;
        kernel_fill_places(&words->places);
    }
    return words;
}

void mr_words_free(void *words)
{
    if (words != NULL) {
        buffer_free(&((mr_words *)words)->lowered);
        free(words);
    }
}

/* The next window of `text` from `start`. It cuts no character in two. */
static mr_bytes window_at(mr_bytes text, size_t start)
{
    mr_bytes window = mr_bytes_of(text.data + start, text.size - start);
    if (window.size > TOKENISER_WINDOW) {
        window.size = TOKENISER_WINDOW;
        for (size_t back = 0; back < 4; back++) {
            if (!utf8_is_trailing(window.data[window.size - back])) {
                window.size -= back;
                break;
            }
        }
    }
    return window;
}

/* A window as whole blocks. The last is a copy that ends in spaces, so that nothing is read past
 * the window and every word ends. */
typedef struct blocks {
    size_t before_last;
    char last[KERNEL_BLOCK];
} blocks;

static blocks blocks_of(mr_bytes window)
{
    blocks cut = {.before_last = window.size / KERNEL_BLOCK};
    memset(cut.last, ' ', sizeof cut.last);
    memcpy(cut.last, window.data + cut.before_last * KERNEL_BLOCK, window.size % KERNEL_BLOCK);
    return cut;
}

/* Returns the number of blocks. */
static size_t mark_words(mr_words *words, mr_bytes window)
{
    void (*mark)(const char *, size_t, uint64_t *) =
        words->rule == MR_LETTER_WORDS ? words->loops->mark_letters : words->loops->mark_unspaced;
    blocks cut = blocks_of(window);
    mark(window.data, cut.before_last, words->word);
    mark(cut.last, 1, words->word + cut.before_last);
    return cut.before_last + 1;
}

/* Lists in `leads` where characters beyond ASCII may start, so that none has to be decoded to find
 * the next. Returns their number. If the window is UTF-8, their sizes add up to `beyond`. */
static size_t list_leads(mr_words *words, mr_bytes window, size_t *beyond)
{
    uint64_t masks[MOST_BLOCKS];
    blocks cut = blocks_of(window);
    *beyond = words->loops->mark_leads(window.data, cut.before_last, masks) +
              words->loops->mark_leads(cut.last, 1, masks + cut.before_last);
    if (*beyond == 0) {
        return 0;
    }
    const uint32_t *end =
        words->loops->list_edges(&words->places, masks, cut.before_last + 1, 0, words->leads);
    return (size_t)(end - words->leads);
}

static bool is_marked(const uint64_t *masks, size_t at)
{
    return (masks[at / KERNEL_BLOCK] >> (at % KERNEL_BLOCK) & 1) != 0;
}

static void unmark(uint64_t *masks, size_t at, size_t size)
{
    uint64_t ones = (UINT64_C(1) << size) - 1;
    masks[at / KERNEL_BLOCK] &= ~(ones << at % KERNEL_BLOCK);
    masks[(at + size) / KERNEL_BLOCK] &= ~(ones >> 1 >> (KERNEL_BLOCK - 1 - at % KERNEL_BLOCK));
}

/* The kernel took every byte beyond ASCII for a letter. This unmarks the characters that are not,
 * and leaves the bytes that are no character. */
static void unmark_non_letters(mr_words *words, mr_bytes window, bool in_word, bool *invalid)
{
    size_t beyond = 0;
    size_t count = list_leads(words, window, &beyond);
    size_t decoded = 0;
    for (size_t i = 0; i < count; i++) {
        size_t at = words->leads[i];
        character next = utf8_decode(window.data + at, window.data + window.size);
        if (next.code == UTF8_INVALID) {
            continue;
        }
        decoded += next.size;
        unicode_kind kind = unicode_kind_of(&words->unicode, next.code);
        if (kind != UNICODE_LETTER &&
            (kind != UNICODE_MARK || !(at > 0 ? is_marked(words->word, at - 1) : in_word))) {
            unmark(words->word, at, next.size);
        }
    }
    *invalid |= decoded != beyond;
}

/* Leaves set the bits that differ from the one before. */
static void keep_changes(uint64_t *masks, size_t count, bool in_word)
{
    uint64_t before = in_word;
    for (size_t block = 0; block < count; block++) {
        uint64_t mask = masks[block];
        masks[block] = mask ^ (mask << 1 | before);
        before = mask >> (KERNEL_BLOCK - 1);
    }
}

/* Lists the words of one window, or of as many as it takes to end the first word. Returns how many
 * there are, and in `used` how much of the text is done with. */
static size_t find_words(mr_words *words, mr_bytes text, size_t *used, bool *invalid)
{
    size_t edges = 0;
    size_t scanned = 0;
    do {
        mr_bytes window = window_at(text, scanned);
        size_t count = mark_words(words, window);
        if (words->rule == MR_LETTER_WORDS) {
            unmark_non_letters(words, window, edges == 1, invalid);
        }
        keep_changes(words->word, count, edges == 1);
        uint32_t *end = words->loops->list_edges(&words->places, words->word, count,
                                                 (uint32_t)scanned, words->edges + edges);
        edges = (size_t)(end - words->edges);
        scanned += window.size;
        if (edges > 0 && end[-1] == scanned && scanned < text.size) {
            edges--; /* the last word may go on */
        }
    } while (edges == 1 && scanned <= LONGEST_WORD + TOKENISER_WINDOW);
    *used = edges % 2 == 1 && edges > 1 ? words->edges[edges - 1] : scanned;
    return edges / 2;
}

/* The lower-case copy of a batch's text. */
typedef struct lowering {
    const char *text;
    char *copy;
    char *end;
    mr_span *next; /* the words that may yet be moved */
    const mr_span *last;
} lowering;

/* Writes the word that holds byte `at` again, after the copy, where its length is free. */
static void move_word(mr_words *words, lowering *out, size_t at)
{
    while (out->next < out->last && out->next->end <= at) {
        out->next++;
    }
    if (out->next < out->last && out->next->start <= at) {
        mr_span *span = out->next++;
        mr_bytes word = mr_bytes_of(out->text + span->start, span->end - span->start);
        span->start = (uint32_t)(out->end - out->copy);
        out->end = unicode_lower(&words->unicode, word, out->end);
        span->end = (uint32_t)(out->end - out->copy);
    }
}

static void lower_beyond_ascii(mr_words *words, mr_bytes window, lowering *out, bool *invalid)
{
    size_t beyond = 0;
    size_t count = list_leads(words, window, &beyond);
    size_t decoded = 0;
    for (size_t i = 0; i < count; i++) {
        const char *lead = window.data + words->leads[i];
        character next = utf8_decode(lead, window.data + window.size);
        if (next.code == UTF8_INVALID) {
            continue;
        }
        decoded += next.size;
        if (!unicode_stays(&words->unicode, next.code) &&
            !unicode_lower_in_place(&words->unicode, next, out->copy + (lead - out->text))) {
            move_word(words, out, (size_t)(lead - out->text));
        }
    }
    *invalid |= decoded != beyond;
}

/* Moves the batch to a copy of `text` in lower case. */
static bool lower_batch(mr_words *words, mr_bytes text, mr_word_batch *batch, bool *invalid,
                        failure *why)
{
    buffer_clear(&words->lowered);
    char *copy =
        buffer_reserve(&words->lowered, text.size + unicode_lower_room(text.size) + LOAD_ROOM);
    if (copy == NULL) {
        return fail_memory(why);
    }
    words->loops->lower_ascii(text.data, text.size, copy);
    lowering out = {text.data, copy, copy + text.size, words->spans, words->spans + batch->count};
    for (size_t done = 0; done < text.size;) {
        mr_bytes window = window_at(text, done);
        lower_beyond_ascii(words, window, &out, invalid);
        done += window.size;
    }
    memset(out.end, ' ', LOAD_ROOM);
    batch->text = mr_bytes_of(copy, (size_t)(out.end - copy) + LOAD_ROOM);
    return true;
}

bool tokeniser_take(mr_words *words, mr_bytes *text, mr_word_batch *batch, bool *invalid,
                    failure *why)
{
    mr_bytes whole = *text;
    size_t used = 0;
    batch->count = find_words(words, whole, &used, invalid);
    if (batch->count == 0 && used > LONGEST_WORD) {
        return refuse(why, "a word is longer than 1G");
    }
    batch->spans = words->spans;
    batch->text = mr_bytes_of(whole.data, min_u64(whole.size, used + LOAD_ROOM));
    *text = mr_bytes_of(whole.data + used, whole.size - used);
    return !words->lower || lower_batch(words, mr_bytes_of(whole.data, used), batch, invalid, why);
}
