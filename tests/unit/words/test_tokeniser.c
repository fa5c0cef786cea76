#include "support.h"

#include <ctype.h>
#include <utf8proc.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/random.h"
#include "fenced.h"
#include "input/text/tokeniser.h"
#include "input/text/unicode.h"

/* Writes the words with a space after each. Returns whether a byte was reported as not UTF-8. */
static bool tokenise(mr_words *words, mr_bytes text, buffer *out)
{
    bool invalid = false;
    buffer_clear(out);
    while (text.size > 0) {
        mr_word_batch batch;
        assert_quietly(tokeniser_take(words, &text, &batch, &invalid, &cause));
        for (size_t i = 0; i < batch.count; i++) {
            assert_quietly(batch.spans[i].end <= batch.text.size);
            mr_bytes word = mr_word_at(&batch, i);
            buffer_append(out, word.data, word.size);
            buffer_append(out, " ", 1);
        }
    }
    return invalid;
}

/* The same, a character at a time. It knows nothing of sigma and the dotted I. */
static bool model(mr_word_rule rule, bool lower, mr_bytes text, buffer *out)
{
    bool invalid = false;
    bool inside = false;
    buffer_clear(out);
    for (size_t at = 0; at < text.size;) {
        const utf8proc_uint8_t *bytes = (const utf8proc_uint8_t *)text.data + at;
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t size = utf8proc_iterate(bytes, (utf8proc_ssize_t)(text.size - at), &code);
        const char *kind = size > 0 ? utf8proc_category_string(code) : "L";
        bool kept = rule == MR_SPACE_WORDS ? !isspace(*bytes)
                                           : kind[0] == 'L' || (inside && kind[0] == 'M');
        if (kept && size > 0) {
            utf8proc_uint8_t encoded[4];
            code = lower ? utf8proc_tolower(code) : code;
            buffer_append(out, encoded, (size_t)utf8proc_encode_char(code, encoded));
        } else if (kept || inside) {
            buffer_append(out, kept ? text.data + at : " ", 1);
        }
        inside = kept;
        invalid |= size <= 0;
        at += size > 0 ? (size_t)size : 1;
    }
    buffer_append(out, " ", inside);
    return invalid && (lower || rule == MR_LETTER_WORDS);
}

/* Runs of a few pieces each, some longer than a window. */
static void make_text(uint64_t *seed, size_t size, char *text)
{
    static const char *const PIECES[] = {
        " ", " ", "\n", "\t\v\f\r", "a", "Z", "Word", "@[`{", "7", "", "é", "Ж", "Ⱥ", "ẞ", "語",
        "𐐀", "—", "\u00a0", "😀", "\u0301", "\u093e", "\U000e0100",
        /* Not UTF-8: Latin-1, stray, cut short, overlong, a surrogate, too high. */
        "\xe9", "\x80", "\xf0\x9f\x98", "\xc0\xaf", "\xe0\x80\xaf", "\xed\xa0\x80",
        "\xf4\x90\x80\x80"};
    size_t choices = COUNT_OF(PIECES) - (random_below(seed, 2) == 0 ? 7 : 0);
    for (size_t at = 0; at < size;) {
        size_t first = random_below(seed, choices);
        size_t spread = 1 + random_below(seed, 1 + random_below(seed, choices));
        size_t length = random_below(seed, random_below(seed, 60) == 0 ? TOKENISER_WINDOW * 2 : 30);
        for (size_t i = 0; i < length && at < size; i++) {
            const char *piece = PIECES[(first + random_below(seed, spread)) % choices];
            do {
                text[at++] = *piece;
            } while (at < size && *piece != '\0' && *++piece != '\0');
        }
    }
}

static void compare_with_model(mr_word_rule rule, bool lower, mr_bytes text)
{
    buffer expected = {0};
    buffer found = {0};
    bool invalid = model(rule, lower, text, &expected);
    const kernel *usable[] = {kernel_fastest(), kernel_plain()};
    for (size_t i = usable[0] == usable[1] ? 1 : 2; i-- > 0;) {
        mr_words *words = tokeniser_new(usable[i], rule, lower, &cause);
        assert_quietly(words != NULL);
        assert_quietly(tokenise(words, text, &found) == invalid);
        assert_quietly(mr_equal(buffer_bytes(&found), buffer_bytes(&expected)));
        mr_words_free(words);
    }
    buffer_free(&expected);
    buffer_free(&found);
}

START_TEST(every_kernel_finds_the_words_of_the_model)
{
    fenced memory = fenced_new(6 * TOKENISER_WINDOW);
    for (uint64_t round = 0; round < 300; round++) {
        uint64_t seed = round;
        size_t size = round < 140 ? round : random_below(&seed, 6 * TOKENISER_WINDOW);
        char *text = round % 3 == 0 ? memory.start : memory.end - size;
        make_text(&seed, size, text);
        compare_with_model((mr_word_rule)(_i / 2), _i % 2 == 1, mr_bytes_of(text, size));
    }
}
END_TEST

START_TEST(words_and_characters_cross_the_edge_of_a_window)
{
    static const char *const FILLERS[] = {"a ", " a", "aa", "  "};
    static const char CROSSING[] = "A\u0301𐐀😀\u0301 \u0301語—Ⱥ";
    char text[TOKENISER_WINDOW + sizeof CROSSING];
    for (size_t filler = 0; filler < COUNT_OF(FILLERS); filler++) {
        for (size_t start = TOKENISER_WINDOW - sizeof CROSSING; start <= TOKENISER_WINDOW;
             start++) {
            for (size_t at = 0; at < start; at++) {
                text[at] = FILLERS[filler][at % 2];
            }
            memcpy(text + start, CROSSING, sizeof CROSSING);
            compare_with_model((mr_word_rule)(_i / 2), _i % 2 == 1,
                               mr_bytes_of(text, start + sizeof CROSSING - 1));
        }
    }
}
END_TEST

START_TEST(the_valid_prefix_ends_where_utf8proc_stops)
{
    fenced memory = fenced_new(400);
    for (uint64_t round = 0; round < 5000; round++) {
        uint64_t seed = round;
        size_t size = random_below(&seed, 400);
        char *text = memory.end - size;
        memset(text, 'a', size);
        size_t ascii = random_below(&seed, size + 1);
        make_text(&seed, size - ascii, text + ascii);
        utf8proc_ssize_t valid = 0;
        utf8proc_ssize_t step = 0;
        utf8proc_int32_t code = 0;
        while ((step = utf8proc_iterate((utf8proc_uint8_t *)text + valid,
                                        (utf8proc_ssize_t)size - valid, &code)) > 0) {
            valid += step;
        }
        assert_quietly(utf8_valid_prefix(mr_bytes_of(text, size)) == (size_t)valid);
    }
}
END_TEST

static void assert_lowers(mr_word_rule rule, const char *text, const char *expected)
{
    mr_words *words = tokeniser_new(kernel_fastest(), rule, true, &cause);
    assert_ok(words != NULL);
    buffer found = {0};
    tokenise(words, mr_string(text), &found);
    buffer_append(&found, "", 1);
    ck_assert_str_eq(found.data, expected);
    buffer_free(&found);
    mr_words_free(words);
}

START_TEST(sigma_and_the_dotted_i_follow_unicode)
{
    assert_lowers(MR_LETTER_WORDS, "ΟΔΥΣΣΕΥΣ Σ ΣΑ Α\u0301Σ\u0301 ΟΣ.Α",
                  "οδυσσευς σ σα α\u0301ς\u0301 ος α ");
    assert_lowers(MR_SPACE_WORDS, "ΟΣ.Α ΟΣ. ΟΣ-Α 1Σ Α'Σ Α\x80Σ", "οσ.α ος. ος-α 1σ α'ς α\x80σ ");
    assert_lowers(MR_LETTER_WORDS, "İSTANBUL ıI Straße", "i\u0307stanbul ıi straße ");
}
END_TEST

START_TEST(no_character_outgrows_its_room_in_lower_case)
{
    static unicode_cache cache;
    for (utf8proc_int32_t code = 0; code < UTF8_INVALID; code++) {
        char text[4];
        char lower[8];
        size_t size = (size_t)utf8proc_encode_char(code, (utf8proc_uint8_t *)text);
        char *end = unicode_lower(&cache, mr_bytes_of(text, size), lower);
        assert_quietly(end <= lower + unicode_lower_room(size));
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_kernel_finds_the_words_of_the_model, 0, 4);
    tcase_add_loop_test(tests, words_and_characters_cross_the_edge_of_a_window, 0, 4);
    tcase_add_test(tests, the_valid_prefix_ends_where_utf8proc_stops);
    tcase_add_test(tests, sigma_and_the_dotted_i_follow_unicode);
    tcase_add_test(tests, no_character_outgrows_its_room_in_lower_case);
}
