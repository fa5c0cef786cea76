#include "reading.h"

/* Each packs the file `a`, which holds the numbers up to 30. */
static const struct {
    const char *name;
    const char *command;
    size_t spare; /* bytes at the end that no reader needs */
} PACKED[] = {
    {"in.bz2", "bzip2 <a", 0},
    {"in.xz", "xz <a", 0},
    {"in.lzma", "xz -F lzma <a", 0},
    {"in.lz4", "lz4 -q <a", 0},
    {"in.zip", "zip -q - a", 0},
    {"in.zip", "zip -q0 - a | cat", 0},
    {"in.gz", "bgzip <a", 0},
    {"in.gz", "gzip <a | gzip", 0},
    {"in.tar", "tar -c -b1 a", 512},
    {"in.tar", "tar -c -b1 --format=v7 a", 512},
    {"in.tar", "tar -c -b1 --format=posix a", 512},
    {"in.tgz", "tar cz a", 0},
    {"in.tar.bz2", "tar cj a", 0},
    {"in.tar.xz", "tar cJ a", 0},
    {"in.tar.zst", "tar c a | zstd -q", 0},
};

static const char NUMBERS[] = "1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16|17|18|19|20|21|22|23|24|25|"
                              "26|27|28|29|30|";

static reading pack(int index, buffer *whole)
{
    char *command =
        string_format(&cause, "seq 30 >a && %s >%s", PACKED[index].command, PACKED[index].name);
    shell(command);
    free(command);
    assert_ok(file_load(PACKED[index].name, whole, &cause));
    reading run = reading_of(PACKED[index].name);
    assert_read(&run, 1, NUMBERS);
    return run;
}

START_TEST(every_truncation_is_refused)
{
    buffer whole = {0};
    reading run = pack(_i, &whole);
    for (size_t size = 1; size < whole.size - PACKED[_i].spare; size += size < 600 ? 1 : 8) {
        write_file(PACKED[_i].name, mr_bytes_of(whole.data, size));
        if (read_input(&run, MIB)) {
            ck_abort_msg("%zu of %zu bytes passed", size, whole.size);
        }
        assert_refused(false, PACKED[_i].name);
    }
    buffer_free(&whole);
    reading_free(&run);
}
END_TEST

/* tar has no checksum of its data, and nor has LZMA. */
START_TEST(a_flipped_bit_never_changes_the_records)
{
    buffer whole = {0};
    reading run = pack(_i, &whole);
    bool has_sums = PACKED[_i].spare == 0 && strcmp(PACKED[_i].name, "in.lzma") != 0;
    for (size_t at = 0; at < min_u64(whole.size, has_sums ? 600 : 5); at++) {
        whole.data[at] ^= 1;
        write_file(PACKED[_i].name, buffer_bytes(&whole));
        whole.data[at] ^= 1;
        if (read_input(&run, MIB)) {
            ck_assert_msg(strcmp(text_of(&run.records), NUMBERS) == 0, "byte %zu", at);
        } else {
            assert_refused(false, PACKED[_i].name);
        }
    }
    buffer_free(&whole);
    reading_free(&run);
}
END_TEST

START_TEST(joined_streams_are_read_to_the_end)
{
    static const char *const PACKERS[] = {"bzip2", "xz", "lz4 -q", "bgzip"};
    setenv("PACK", PACKERS[_i], 1);
    reading run = reading_of("in");
    shell("(echo a | $PACK; echo b | $PACK) >in");
    assert_read(&run, 1, "a|b|");
    shell("$PACK </dev/null >in");
    assert_read(&run, 1, "");
    shell("(echo a | $PACK; echo b | $PACK | head -c 3) >in");
    assert_refused(read_input(&run, 1), "in is a damaged ");
    shell("(echo a | $PACK; echo more text) >in");
    assert_refused(read_input(&run, 1), "in is a damaged ");
    reading_free(&run);
}
END_TEST

START_TEST(a_line_end_may_follow_a_stream)
{
    reading run = reading_of("in");
    shell("(echo a | gzip; echo; echo b | gzip; printf '\\r\\n') >in");
    assert_read(&run, 1, "a|b|");
    shell("(echo a | zstd; echo) >in");
    assert_read(&run, 1, "a|");
    shell("(echo a | bzip2; echo) >in");
    assert_read(&run, 1, "a|");
    reading_free(&run);
}
END_TEST

START_TEST(bgzf_needs_its_end_marker)
{
    reading run = reading_of("in");
    shell("seq 100000 | bgzip | head -c -28 >in && gzip -t <in");
    assert_refused(read_input(&run, 1), "in is a damaged gzip file: it is truncated");
    reading_free(&run);
}
END_TEST

START_TEST(a_member_is_a_file_of_its_own)
{
    static const char *const PACKERS[] = {"tar cz ./a ./b ./c ./d ./e ./f >../in",
                                          "zip -qr - a b c d e f >../in",
                                          "zip -qr - a b c d e f | xz >../in"};
    setenv("PACK", PACKERS[_i], 1);
    shell("mkdir -p m/e && cd m && printf 'no end' >a && printf '\\377\\376b\\0\\r\\0c\\0' >b && "
          "printf 'd\\r\\n' | gzip >c && : >d && echo hidden >e/.x && echo e >e/x && "
          "tar cj -C e x >f && eval $PACK");
    reading run = reading_of("in");
    assert_read(&run, 1, "no end|b|c|d|e|e|");
    ck_assert_str_eq(text_of(&run.places), "in/a:0 in/b:2 in/b:4 in/c:0 in/e/x:0 in/f/x:0 ");
    assert_noted(&run, "left out, such as in/e/.x");
    reading_free(&run);
}
END_TEST

START_TEST(a_tar_cut_between_members_is_truncated)
{
    reading run = reading_of("in");
    shell("head -c 512 /dev/zero >a && echo b >b && tar -c -b1 a b | head -c 1024 >in");
    assert_refused(read_input(&run, 1), "in is a damaged tar archive: it is truncated");
    shell("tar -c -b1 b a | head -c 1024 | gzip >in");
    assert_refused(read_input(&run, 1), "in is a damaged tar archive: it is truncated");
    shell("echo a >a && (tar c a; tar c b) >in");
    assert_read(&run, 1, "a|b|");
    reading_free(&run);
}
END_TEST

START_TEST(a_zip_is_not_taken_for_one_within_or_after_it)
{
    reading run = reading_of("in");
    shell("echo a >a && echo b >b && zip -q a.zip a && zip -q b.zip b && cat a.zip b.zip >in");
    assert_refused(read_input(&run, 1), "in is a damaged zip archive");
    shell("zip -q0 outer.zip b.zip a && head -c -30 outer.zip >in");
    assert_refused(read_input(&run, 1), "in is a damaged zip archive");
    reading_free(&run);
}
END_TEST

START_TEST(bad_members_are_refused_or_skipped_alone)
{
    static const char *const CASES[][2] = {
        {"printf 'PAR1\\25' >b && tar c a b c >in", "in/b is a Parquet file"},
        {"seq 99999 | gzip | head -c -3 >b && tar c a b c >in", "in/b is a damaged gzip file"},
        {"echo b | xz | head -c -3 >b && tar c a b c >in", "in/b is a damaged xz file"},
        {"ln a b && tar c a b c >in", "in/b is a hard link"},
        {"tar cf in a && tar rf in a c", "in/a is in its archive more than once"},
        {"echo b >b && zip -q z a && zip -qP x z b && zip -q z c && mv z.zip in",
         "in/b is encrypted"},
    };
    shell("echo a >a && echo c >c");
    shell(CASES[_i][0]);
    reading run = reading_of("in");
    assert_refused(read_input(&run, 1), CASES[_i][1]);
    run.format.skip_bad_files = true;
    assert_read(&run, 1, "a|c|");
    assert_noted(&run, CASES[_i][1]);
    shell("head -c 1100 in >cut && truncate -s -1 cut && mv cut in");
    assert_read(&run, 1, "");
    assert_noted(&run, "skip[in] ");
    reading_free(&run);
}
END_TEST

START_TEST(a_wide_xz_window_needs_memory_once_it_is_used)
{
    reading run = reading_of("in");
    shell("echo a | xz --lzma2=preset=0,dict=16M >in");
    assert_read(&run, 1, "a|");
    shell("yes $(seq 1000) | head -c 9M | xz --lzma2=preset=0,dict=16M >in");
    run.format.skip_bad_files = true;
    assert_refused(read_input(&run, 1), "needs --memory 128M");
    run.format.size_limit = 16 * MIB;
    assert_ok(read_input(&run, 1));
    ck_assert_uint_eq(run.records.size, 9 * MIB + 1);
    reading_free(&run);
}
END_TEST

START_TEST(line_ends_are_found_far_into_a_member)
{
    reading run = reading_of("in");
    run.format.size_limit = 50000;
    shell("seq 99999 | tr '\\n' '\\r' >a && (printf 'x\\r%9000s' ''; echo) >b && tar c a b >in");
    assert_ok(read_input(&run, 1));
    ck_assert_ptr_nonnull(strstr(text_of(&run.records), "|99998|99999|x\r  "));
    shell("(cat a; echo) | gzip >in");
    assert_refused(read_input(&run, 1), "in: the record at byte 0 has");
    reading_free(&run);
}
END_TEST

START_TEST(endless_nesting_is_refused)
{
    reading run = reading_of("in");
    shell("echo a >in && for i in $(seq 9); do gzip in && mv in.gz in; done");
    assert_refused(read_input(&run, 1), "in is packed more than 8 times");
    reading_free(&run);
}
END_TEST

START_TEST(marks_at_the_starts_of_lines_are_dropped)
{
#define MARK "\xef\xbb\xbf"
    reading run = reading_of("in");
    assert_records(&run,
                   BYTES(MARK "id\r\n" MARK "id\n" MARK MARK "x" MARK "\n" MARK "\n" MARK "z"),
                   BYTES("id|id|x" MARK "||z|"));
    assert_records(&run, BYTES("\xef\n\xef\xbb\n" MARK), BYTES("\xef|\xef\xbb|"));
    assert_records(&run, BYTES("\xff\xfex\0\n\0\xff\xfey\0"), BYTES("x|y|"));
    run.format.delimiter = mr_string(";");
    assert_records(&run, BYTES("x;" MARK "y;" MARK "z"), BYTES("x|y|z|"));
    reading_free(&run);
}
END_TEST

START_TEST(a_mark_is_found_at_every_place_in_a_block)
{
    reading run = reading_of("in");
    for (int size = 0; size < 600; size++) {
        char *text = string_format(&cause, "a\n%*s\n" MARK "b%300s" MARK "\r\n", size, "", "");
        char *records = string_format(&cause, "a|%*s|b%300s" MARK "|", size, "", "");
        write_file("in", mr_string(text));
        assert_read(&run, MIB, records);
        free(text);
        free(records);
    }
    reading_free(&run);
}
END_TEST

START_TEST(lzip_is_read)
{
    reading run = reading_of("in");
    write_file("in", BYTES("\114\132\111\120\1\14\0\60\202\234\377\377\377\377\360\0\0\0\7\241\352"
                           "\335\2\0\0\0\0\0\0\0\46\0\0\0\0\0\0\0"));
    assert_read(&run, 1, "a|");
    shell("truncate -s -1 in");
    assert_refused(read_input(&run, 1), "in is a damaged lzip file");
    reading_free(&run);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_truncation_is_refused, 0, COUNT_OF(PACKED));
    tcase_add_loop_test(tests, a_flipped_bit_never_changes_the_records, 0, COUNT_OF(PACKED));
    tcase_add_loop_test(tests, joined_streams_are_read_to_the_end, 0, 4);
    tcase_add_test(tests, a_line_end_may_follow_a_stream);
    tcase_add_test(tests, bgzf_needs_its_end_marker);
    tcase_add_loop_test(tests, a_member_is_a_file_of_its_own, 0, 3);
    tcase_add_test(tests, a_tar_cut_between_members_is_truncated);
    tcase_add_test(tests, a_zip_is_not_taken_for_one_within_or_after_it);
    tcase_add_loop_test(tests, bad_members_are_refused_or_skipped_alone, 0, 6);
    tcase_add_test(tests, a_wide_xz_window_needs_memory_once_it_is_used);
    tcase_add_test(tests, line_ends_are_found_far_into_a_member);
    tcase_add_test(tests, endless_nesting_is_refused);
    tcase_add_test(tests, marks_at_the_starts_of_lines_are_dropped);
    tcase_add_test(tests, a_mark_is_found_at_every_place_in_a_block);
    tcase_add_test(tests, lzip_is_read);
}
