#include "reading.h"

#include "model.h"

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

START_TEST(delimiters_may_be_typed_with_escapes)
{
    buffer bytes = {0};
    delimiter_unescape("a\\n\\r\\t\\0\\xfFf\\\\n\\q\\x4\\", &bytes);
    ck_assert(mr_equal(buffer_bytes(&bytes), BYTES("a\n\r\t\0\377f\\n\\q\\x4\\")));
    buffer_free(&bytes);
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

START_TEST(unicode_marks_are_obeyed)
{
    reading run = reading_of("in");
    /* U+0A0A and U+0100 put the bytes of a line end across two characters. */
    assert_records(&run,
                   BYTES("\xff\xfe"
                         "a\0\r\0\n\0\n\n\0\1\n\0\x3d\xd8\0\xde"),
                   BYTES("a|\u0a0a\u0100|\U0001f600|"));
    assert_records(&run, BYTES("\xfe\xff\0a\0\r\0b\0\r"), BYTES("a|b|"));
    assert_records(&run, BYTES("\xff\xfe\0\0a\0\0\0\n\0\0\0b\0\0\0"), BYTES("a|b|"));
    run.format.encoding = "latin1";
    assert_records(&run, BYTES("\xef\xbb\xbf\xc3\xa9"), BYTES("\u00e9|"));
    run.format.delimiter = BYTES("\u00a7\u00a7");
    assert_records(&run, BYTES("\xfe\xff\0a\0\xa7\0\xa7\0\xa7\0b"), BYTES("a|\u00a7b|"));
    write_file("in", BYTES("\xff\xfe"
                           "a\0\n\0b"));
    assert_refused(read_input(&run, MIB), "in is not valid UTF-16LE at byte 6");
    reading_free(&run);
}
END_TEST

START_TEST(alternating_control_bytes_are_not_taken_for_utf16)
{
    reading run = reading_of("in");
    assert_records(&run, BYTES("a\1a\1a\1a\1a\1a\1"), BYTES("a\1a\1a\1a\1a\1a\1|"));
    assert_records(&run, BYTES("\1a\1a\1a\1a\1a\1a\n"), BYTES("\1a\1a\1a\1a\1a\1a|"));
    assert_records(&run, BYTES("a\0a\0a\0a\0a\0a\0\n"), BYTES("a\0a\0a\0a\0a\0a\0|"));
    reading_free(&run);
}
END_TEST

START_TEST(encodings_are_converted)
{
    reading run = reading_of("in");
    write_file("in", BYTES("t\0e\0x\0t\0\n\0"));
    assert_refused(list_files(&run), "--encoding UTF-16LE");
    run.format.encoding = "utf16";
    assert_records(&run, BYTES("a\0\n\0b\0"), BYTES("a|b|"));
    run.format.encoding = "Latin-1";
    assert_records(&run, BYTES("caf\xe9\r\n\xfc"), BYTES("caf\u00e9|\u00fc|"));
    assert_ok(plan_splits(&run, 1));
    ck_assert_uint_eq(split_plan_count(run.plan), 7);
    run.format.encoding = "CP1258"; /* holds each letter back, in case an accent follows */
    assert_records(&run, BYTES("a\nb"), BYTES("a|b|"));
    run.format.encoding = "SHIFT_JIS";
    run.format.delimiter = BYTES("{"); /* also the second byte of this character */
    assert_records(&run, BYTES("\x96{{x"), BYTES("\u672c|x|"));
    run.format.encoding = "CP1252";
    run.format.delimiter = BYTES("\u672c");
    assert_records(&run, BYTES("a\n\x80"), BYTES("a\n\u20ac|"));
    run.format.encoding = "klingon";
    assert_refused(list_files(&run), "unknown encoding klingon");
    reading_free(&run);
}
END_TEST

START_TEST(a_file_with_an_invalid_byte_is_skipped_whole)
{
    write_numbers("in", 50000);
    shell("printf '\\201' >>in");
    reading run = reading_of("in");
    run.format.encoding = "CP1252";
    assert_refused(read_input(&run, 100000), "in is not valid CP1252 at byte 800000");
    run.format.skip_bad_files = true;
    assert_read(&run, 100000, "");
    assert_noted(&run, "skip[in]");
    reading_free(&run);
}
END_TEST

START_TEST(one_late_lf_makes_crs_ordinary_bytes)
{
    shell("seq 100000 | tr '\\n' '\\r' >in && gzip -k in");
    for (int late_lf = 0; late_lf < 2; late_lf++) {
        reading run = reading_of("in");
        add(&run.arguments, "in.gz");
        run.single_records = true;
        assert_ok(read_input(&run, 50000));
        ck_assert_uint_eq(run.blocks, late_lf ? 2 : 200000);
        shell("echo >>in && gzip -fk in");
        reading_free(&run);
    }
}
END_TEST

START_TEST(single_records_have_their_own_offsets)
{
    reading run = reading_of("in");
    run.single_records = true;
    write_file("in", BYTES("\xef\xbb\xbf"
                           "a\r\nbb\r\n\r\nc"));
    for (uint64_t split_size = 1; split_size < 20; split_size++) {
        assert_read(&run, split_size, "a|bb||c|");
        ck_assert_str_eq(text_of(&run.places), "in:3 in:6 in:10 in:12 ");
    }
    reading_free(&run);
}
END_TEST

static void write_long_record(size_t size, const char *before, const char *after)
{
    buffer text = {0};
    buffer_printf(&text, "%s%*s%s", before, (int)size, "", after);
    write_file("in", buffer_bytes(&text));
    buffer_free(&text);
}

START_TEST(the_size_limit_is_exact_at_any_split_size)
{
    /* The delimiter, then what stands before and after the long record. */
    static const char *const CASES[][3] = {
        {"", "a\n", "\nb"},      {"", "a\n", "\r\nb"}, {"", "a\n", ""},
        {"<->", "a<->", "<->b"}, {"<->", "a<->", ""},
    };
    const char *const *form = CASES[_i];
    reading run = reading_of("in");
    run.format.delimiter = mr_string(form[0]);
    run.format.size_limit = 2 * MIB;
    for (uint64_t split_size = 100000; split_size < 20 * MIB; split_size *= 100) {
        write_long_record(2 * MIB, form[1], form[2]);
        assert_ok(read_input(&run, split_size));
        ck_assert_uint_eq(run.records.size, 2 * MIB + (form[2][0] != '\0' ? 5 : 3));
        write_long_record(2 * MIB + 1, form[1], form[2]);
        assert_refused(read_input(&run, split_size), "needs --memory 17M");
        write_long_record(12 * MIB, form[1], form[2]);
        assert_refused(read_input(&run, split_size),
                       form[0][0] == '\0' ? "in: the record at byte 2 has 12" : "byte 4 has 12");
    }
    reading_free(&run);
}
END_TEST

START_TEST(a_run_of_overlapping_delimiters_is_read_once)
{
    write_long_record(MIB + 1, "", "x");
    reading run = reading_of("in");
    run.format.delimiter = BYTES("  ");
    assert_ok(read_input(&run, 64)); /* looking back to the run's start would take hours */
    ck_assert_uint_eq(run.blocks, MIB / 2 + 1);
    ck_assert_str_eq(text_of(&run.records) + MIB / 2, " x|");
    reading_free(&run);
}
END_TEST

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
    tcase_add_test(tests, delimiters_may_be_typed_with_escapes);
    tcase_add_test(tests, fixed_records_are_taken_as_they_are);
    tcase_add_test(tests, unicode_marks_are_obeyed);
    tcase_add_test(tests, alternating_control_bytes_are_not_taken_for_utf16);
    tcase_add_test(tests, encodings_are_converted);
    tcase_add_test(tests, a_file_with_an_invalid_byte_is_skipped_whole);
    tcase_add_test(tests, one_late_lf_makes_crs_ordinary_bytes);
    tcase_add_test(tests, single_records_have_their_own_offsets);
    tcase_add_test(tests, a_run_of_overlapping_delimiters_is_read_once);
    tcase_add_loop_test(tests, the_size_limit_is_exact_at_any_split_size, 0, 5);
    tcase_add_loop_test(tests, no_split_size_loses_or_repeats_a_record, 0, 4);
}
