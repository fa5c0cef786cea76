#include "text/tokeniser.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/buffer.h"
#include "text/unicode.h"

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
    uint64_t high[MOST_BLOCKS];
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

void tokeniser_free(mr_words *words)
{
    if (words != NULL) {
        buffer_free(&words->lowered);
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
            if (!unicode_is_trailing(window.data[window.size - back])) {
                window.size -= back;
                break;
            }
        }
    }
    return window;
}

static void mark_blocks(mr_words *words, const char *text, size_t first, size_t count)
{
    if (words->rule == MR_LETTER_WORDS) {
        words->loops->mark_letters(text, count, words->word + first, words->high + first);
    } else {
        words->loops->mark_unspaced(text, count, words->word + first);
    }
}

/* Returns the number of blocks. The last is a copy that ends in spaces, so that nothing is read
 * past the window and every word ends. */
static size_t mark_window(mr_words *words, mr_bytes window)
{
    size_t whole = window.size / KERNEL_BLOCK;
    char last[KERNEL_BLOCK];
    memset(last, ' ', sizeof last);
    memcpy(last, window.data + whole * KERNEL_BLOCK, window.size % KERNEL_BLOCK);
    mark_blocks(words, window.data, 0, whole);
    mark_blocks(words, last, whole, 1);
    return whole + 1;
}

static bool is_marked(const uint64_t *masks, size_t at)
{
    return (masks[at / KERNEL_BLOCK] >> (at % KERNEL_BLOCK) & 1) != 0;
}

/* The kernel took every byte beyond ASCII for a letter. This unmarks those that are not. */
static void unmark_non_letters(mr_words *words, mr_bytes window, bool in_word, bool *invalid)
{
    const char *end = window.data + window.size;
    uint64_t covered = 0; /* the bytes of this block that end a character of the one before */
    for (size_t block = 0; block * KERNEL_BLOCK < window.size; block++) {
        uint64_t left = words->high[block] & ~covered;
        covered = 0;
        while (left != 0) {
            unsigned bit = (unsigned)__builtin_ctzll(left);
            size_t at = block * KERNEL_BLOCK + bit;
            character next = unicode_decode(window.data + at, end);
            uint64_t ones = (UINT64_C(1) << next.size) - 1;
            left &= ~(ones << bit);
            covered = ones >> 1 >> (KERNEL_BLOCK - 1 - bit);
            if (next.code == UNICODE_INVALID) {
                *invalid = true;
            }
            unicode_kind kind = unicode_kind_of(&words->unicode, next.code);
            if (kind == UNICODE_LETTER ||
                (kind == UNICODE_MARK && (at > 0 ? is_marked(words->word, at - 1) : in_word))) {
                continue;
            }
            words->word[block] &= ~(ones << bit);
            words->word[block + 1] &= ~covered;
        }
    }
}

/* Leaves set the bits that differ from the one before. */
static void keep_changes(uint64_t *masks, size_t blocks, bool in_word)
{
    uint64_t before = in_word;
    for (size_t block = 0; block < blocks; block++) {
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
        size_t blocks = mark_window(words, window);
        if (words->rule == MR_LETTER_WORDS) {
            unmark_non_letters(words, window, edges == 1, invalid);
        }
        keep_changes(words->word, blocks, edges == 1);
        uint32_t *end = words->loops->list_edges(&words->places, words->word, blocks,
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

/* Moves the batch to a copy of `text` with ASCII in lower case. Any other word may change its
 * length, so it is written again after the copy. */
static bool lower_batch(mr_words *words, mr_bytes text, mr_word_batch *batch, bool *invalid,
                        failure *why)
{
    buffer_clear(&words->lowered);
    char *copy =
        buffer_reserve(&words->lowered, text.size + unicode_lower_room(text.size) + LOAD_ROOM);
    if (copy == NULL) {
        return fail_memory(why);
    }
    char *end = copy + text.size;
    size_t high = words->loops->lower_ascii(text.data, text.size, copy)
                      ? text.size
                      : unicode_skip_ascii(text, 0);
    for (size_t i = 0; i < batch->count && high < text.size; i++) {
        mr_span *span = &words->spans[i];
        if (high < span->start) {
            high = unicode_skip_ascii(text, span->start);
        }
        if (high < span->end) {
            mr_bytes word = mr_word_at(batch, i);
            span->start = (uint32_t)(end - copy);
            end = unicode_lower(&words->unicode, word, end, invalid);
            span->end = (uint32_t)(end - copy);
        }
    }
    memset(end, ' ', LOAD_ROOM);
    batch->text = mr_bytes_of(copy, (size_t)(end - copy) + LOAD_ROOM);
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
