#include "reading.h"

START_TEST(lines_end_in_any_convention)
{
    reading run = reading_of("in");
    assert_records(&run, BYTES("a\r\nb\r\nc"), BYTES("a|b|c|"));
    assert_records(&run, BYTES("a\rb\r\rc\r"), BYTES("a|b||c|"));
    assert_records(&run, BYTES("a\rb\n\r\r\n\n"), BYTES("a\rb|\r||"));
    assert_records(&run, BYTES("\xef\xbb\xbfone\ntwo"), BYTES("one|two|"));
    assert_records(&run, BYTES("\xef\xbb\xbf"), BYTES(""));
    assert_records(&run, BYTES("caf\xe9\n\0x\0\n"), BYTES("caf\xe9|\0x\0|"));
    assert_records(&run, BYTES(""), BYTES(""));
    reading_free(&run);
}
END_TEST

START_TEST(delimiters_are_found_from_left_to_right)
{
    reading run = reading_of("in");
    run.format.delimiter = BYTES("<>");
    assert_records(&run, BYTES("1<>2<>3"), BYTES("1|2|3|"));
    assert_records(&run, BYTES("1\r\n<><>2\r<>"), BYTES("1\r\n||2\r|"));
    run.format.delimiter = BYTES("ab");
    assert_records(&run, BYTES("xaaby"), BYTES("xa|y|"));
    run.format.delimiter = BYTES("aa");
    assert_records(&run, BYTES("aaaaa"), BYTES("||a|"));
    run.format.delimiter = BYTES("\0");
    assert_records(&run, BYTES("a\0b\0"), BYTES("a|b|"));
    reading_free(&run);
}
END_TEST

START_TEST(fixed_records_are_taken_as_they_are)
{
    reading run = reading_of("in");
    run.format.record_size = 3;
    assert_records(&run, BYTES("\xef\xbb\xbf\r\n\0abc"), BYTES("\xef\xbb\xbf|\r\n\0|abc|"));
    assert_records(&run, BYTES("\x1f\x8bxabc"), BYTES("\x1f\x8bx|abc|"));
    write_file("in", BYTES("1234567"));
    assert_refused(list_files(&run), "in has 7 bytes, which is no multiple of the record size, 3");
    run.format.record_size = 5 * MIB;
    assert_refused(list_files(&run), "need --memory 40M");
    run.format.delimiter = BYTES(",");
    assert_refused(list_files(&run), "--delimiter is for text");
    reading_free(&run);
}
END_TEST

/* One scan of the whole text, with no thought of splits or buffers. */
static void model_records(mr_bytes text, const input_format *format, buffer *records)
{
    bool lines = format->delimiter.size == 0;
    mr_bytes end = format->delimiter;
    if (lines) {
        end = mr_string(memchr(text.data, '\n', text.size) != NULL ? "\n" : "\r");
    }
    buffer_clear(records);
    for (size_t start = 0, at = 0; start < text.size; at++) {
        bool ends = at + end.size <= text.size && memcmp(text.data + at, end.data, end.size) == 0;
        if (ends || at == text.size) {
            bool cr = lines && at > start && text.data[at - 1] == '\r';
            buffer_append(records, text.data + start, at - start - cr);
            buffer_append(records, "|", 1);
            start = at + end.size;
            at = start - 1;
        }
    }
}

static void random_text(uint64_t *seed, const char *alphabet, size_t size, buffer *text)
{
    buffer_clear(text);
    size_t letters = strlen(alphabet);
    for (size_t i = 0; i < size; i++) {
        buffer_append(text, &alphabet[random_below(seed, letters)], 1);
    }
}

START_TEST(no_split_size_loses_or_repeats_a_record)
{
    static const char *const ALPHABETS[] = {"ab", "aaaab", "a\r\n", "aab\r", "aaaaaaaaaaaaaaab\n"};
    uint64_t seed = (uint64_t)_i;
    reading run = reading_of("in");
    buffer text = {0};
    buffer delimiter = {0};
    buffer expected = {0};
    for (int round = 0; round < 120; round++) {
        const char *alphabet = ALPHABETS[random_below(&seed, COUNT_OF(ALPHABETS))];
        bool large = round % 30 == 0;
        random_text(&seed, alphabet, random_below(&seed, large ? 400000 : 60), &text);
        random_text(&seed, alphabet, random_below(&seed, 2) * (1 + random_below(&seed, 5)),
                    &delimiter);
        run.format.delimiter = buffer_bytes(&delimiter);
        run.single_records = !large && random_below(&seed, 2) == 0;
        model_records(buffer_bytes(&text), &run.format, &expected);
        write_file("in", buffer_bytes(&text));
        for (int i = 0; i < 3; i++) {
            uint64_t split_size = large ? 3000 + random_below(&seed, 300000)
                                        : 1 + random_below(&seed, 1 + 8 * (uint64_t)i);
            assert_quietly(read_input(&run, split_size));
            assert_quietly(mr_equal(buffer_bytes(&run.records), buffer_bytes(&expected)));
        }
    }
    buffer_free(&text);
    buffer_free(&delimiter);
    buffer_free(&expected);
    reading_free(&run);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, lines_end_in_any_convention);
    tcase_add_test(tests, delimiters_are_found_from_left_to_right);
    tcase_add_test(tests, fixed_records_are_taken_as_they_are);
    tcase_add_loop_test(tests, no_split_size_loses_or_repeats_a_record, 0, 4);
}
