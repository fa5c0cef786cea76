#include "reading.h"

static const char *const PACKERS[] = {"gzip", "zstd -q"};

/* Runs a script in which `pack` compresses standard input. */
static void shell_packing(int packer, const char *script)
{
    char *command = string_format(&cause, "pack() { %s; }; %s", PACKERS[packer], script);
    shell(command);
    free(command);
}

static void assert_same_records(const char *packed, const char *plain)
{
    reading runs[] = {reading_of(packed), reading_of(plain)};
    assert_ok(read_input(&runs[0], 1000) && read_input(&runs[1], GIB));
    ck_assert(mr_equal(buffer_bytes(&runs[0].records), buffer_bytes(&runs[1].records)));
    reading_free(&runs[0]);
    reading_free(&runs[1]);
}

START_TEST(frames_are_joined_whatever_the_name)
{
    shell_packing(_i, "(printf 'a\\r\\nb' | pack; pack </dev/null; printf 'c\\nd' | pack) >in.txt");
    reading run = reading_of("in.txt");
    assert_read(&run, 1, "a|bc|d|");
    shell_packing(_i, "printf '\\377\\376a\\0\\r\\0b\\0' | pack >in.txt");
    assert_read(&run, 1, "a|b|");
    shell_packing(_i, "printf 'abcdef' | pack >in.txt");
    run.format.record_size = 2;
    assert_read(&run, 1, "ab|cd|ef|");
    run.format.record_size = 4;
    assert_refused(read_input(&run, 1), "6 bytes once unpacked, which is no multiple");
    reading_free(&run);
}
END_TEST

START_TEST(one_large_file_is_read_whole_with_a_note)
{
    write_numbers("plain", 200000);
    shell_packing(_i, "pack <plain >packed");
    assert_same_records("packed", "plain");
    reading run = reading_of("packed");
    shell("gzip <plain >packed");
    assert_ok(list_files(&run) && plan_splits(&run, MIB));
    ck_assert_uint_eq(input_list_expected_bytes(run.files), 3200000);
    ck_assert_uint_eq(split_plan_count(run.plan), 1);
    assert_noted(&run, "packed cannot be split");
    reading_free(&run);
}
END_TEST

/* BGZF is gzip members with an extra field. These, of odd sizes, meet the edge of a read at many
 * places, and the last has a header longer than a read. */
START_TEST(gzip_headers_may_have_every_field)
{
    buffer member = {0};
    buffer file = {0};
    shell("echo line | gzip -n >member");
    assert_ok(file_load("member", &member, &cause));
    uint64_t seed = 1;
    for (int i = 0; i < 2000; i++) {
        int extra = i < 1999 ? (int)random_below(&seed, 999) : 65000;
        char header[] = {0x1f, (char)0x8b, 8, 4 | 8, 0,           0,
                         0,    0,          0, 3,     (char)extra, (char)(extra >> 8)};
        buffer_append(&file, header, sizeof header);
        buffer_printf(&file, "%*s%*s%c", extra, "", 2 * extra, "name", '\0');
        buffer_append(&file, member.data + 10, member.size - 10);
    }
    buffer_append(&file, "\0\0\0", 3);
    write_file("packed", buffer_bytes(&file));
    shell("zcat packed >plain && test $(wc -l <plain) = 2000");
    assert_same_records("packed", "plain");
    buffer_free(&member);
    buffer_free(&file);
}
END_TEST

START_TEST(a_gzip_match_before_the_start_is_damage)
{
    write_file("in", BYTES("\x1f\x8b\x08\0\0\0\0\0\0\0\3K!\0\0\0\xa1\xea\xdd\2\0\0\0\0\0\xff"));
    reading run = reading_of("in");
    assert_refused(read_input(&run, 1), "in is a damaged gzip file: invalid");
    reading_free(&run);
}
END_TEST

START_TEST(zstd_may_have_skippable_frames)
{
    shell("skip() { printf 'P*M\\030\\2\\0\\0\\0xx'; }; (skip; echo a | zstd; skip) >in");
    reading run = reading_of("in");
    assert_read(&run, 1, "a|");
    reading_free(&run);
}
END_TEST

START_TEST(a_wide_zstd_window_needs_memory_and_is_no_damage)
{
    shell("echo a | zstd --long=27 >in");
    reading run = reading_of("in");
    run.format.skip_bad_files = true;
    assert_refused(read_input(&run, 1), "needs --memory 1024M");
    run.format.size_limit = 128 * MIB;
    assert_read(&run, 1, "a|");
    reading_free(&run);
}
END_TEST

START_TEST(every_truncation_and_flipped_bit_is_noticed)
{
    const char *name = _i == 0 ? "in.gz" : "in.zst";
    shell_packing(_i, "seq 30 | pack >whole");
    buffer whole = {0};
    assert_ok(file_load("whole", &whole, &cause));
    reading run = reading_of(name);
    for (size_t size = 1; size < whole.size; size++) {
        write_file(name, mr_bytes_of(whole.data, size));
        assert_refused(read_input(&run, MIB), " is a damaged ");
    }
    for (size_t at = 0; at < whole.size; at++) {
        whole.data[at] ^= 1;
        write_file(name, buffer_bytes(&whole));
        whole.data[at] ^= 1;
        if (read_input(&run, MIB)) { /* a bit that means nothing, as in gzip's time */
            ck_assert_uint_eq(run.records.size, 81);
            ck_assert_str_eq(text_of(&run.records) + 72, "28|29|30|");
        } else {
            assert_refused(false, name);
        }
    }
    buffer_append(&whole, "more", 4);
    write_file(name, buffer_bytes(&whole));
    assert_refused(read_input(&run, MIB), "other data follows");
    buffer_free(&whole);
    reading_free(&run);
}
END_TEST

START_TEST(a_skipped_file_gives_no_record)
{
    shell_packing(_i, "mkdir d && echo a >d/a && seq 300000 | pack | head -c -3 >d/b && "
                      "echo c | pack >d/c && printf 'PK\\3\\4' >d/d && ln -s nowhere d/e");
    reading run = reading_of("d");
    run.format.skip_bad_files = true;
    for (uint64_t split_size = 1; split_size <= GIB; split_size *= GIB) {
        assert_read(&run, split_size, "a|c|");
        assert_noted(&run, "skip[d/b]");
        assert_noted(&run, "skip[d/d]");
        assert_noted(&run, "skip[d/e]");
    }
    reading_free(&run);
}
END_TEST

START_TEST(a_name_alone_makes_no_file_compressed)
{
    reading run = reading_of("in.gz");
    write_file("in.gz", BYTES(""));
    assert_read(&run, 1, "");
    assert_noted(&run, "warn[in.gz]");
    write_file("in.gz", BYTES("text\n"));
    assert_read(&run, 1, "text|");
    reading_free(&run);
}
END_TEST

START_TEST(other_formats_are_refused_by_name)
{
    static const char *const CASES[][2] = {
        {"printf 'PAR1\\25\\4'", "in is a Parquet file"},
        {"printf '\\211HDF\\r\\n\\32\\n' | gzip", "in is an HDF5 file"},
    };
    reading run = reading_of("in");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        char *command = string_format(&cause, "echo a >a && %s >in", CASES[i][0]);
        shell(command);
        free(command);
        assert_refused(read_input(&run, MIB), CASES[i][1]);
    }
    assert_records(&run, BYTES("PAR1 is a gene"), BYTES("PAR1 is a gene|"));
    assert_records(&run, BYTES("BZh9"), BYTES("BZh9|"));
    reading_free(&run);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, frames_are_joined_whatever_the_name, 0, 2);
    tcase_add_loop_test(tests, one_large_file_is_read_whole_with_a_note, 0, 2);
    tcase_add_test(tests, gzip_headers_may_have_every_field);
    tcase_add_test(tests, a_gzip_match_before_the_start_is_damage);
    tcase_add_test(tests, zstd_may_have_skippable_frames);
    tcase_add_test(tests, a_wide_zstd_window_needs_memory_and_is_no_damage);
    tcase_add_loop_test(tests, every_truncation_and_flipped_bit_is_noticed, 0, 2);
    tcase_add_loop_test(tests, a_skipped_file_gives_no_record, 0, 2);
    tcase_add_test(tests, a_name_alone_makes_no_file_compressed);
    tcase_add_test(tests, other_formats_are_refused_by_name);
}
