/* A damaged result is an error: never other rows, and never a crash. */
#include <fcntl.h>

#include "base/random.h"
#include "fixture.h"
#include "result/read/part_reader.h"

static const record rows[] = {
    {BYTES("alpha"), BYTES("1")}, {BYTES("beta"), {0}}, {BYTES("gamma"), BYTES("")}};
static sample data = {.rows = rows, .count = COUNT_OF(rows), .parts = 1};

static const struct {
    output_spec output;
    const char *victim;
} cases[] = {
    {{OUTPUT_FILE, "r.h5", FORMAT_HDF5, LAYOUT_STRINGS, .overwrite = true}, "r.h5"},
    {{OUTPUT_FOLDER, "r", FORMAT_HDF5, LAYOUT_PACKED, .compress = true, .overwrite = true},
     "r/part-00000.h5"},
    {{OUTPUT_FOLDER, "r", FORMAT_TEXT, LAYOUT_PACKED, .overwrite = true}, "r/part-00000.txt"},
    {{OUTPUT_FOLDER, "r", FORMAT_JSONL, LAYOUT_PACKED, .overwrite = true}, "r/part-00000.jsonl"},
    {{OUTPUT_FOLDER, "r", FORMAT_JSONL, LAYOUT_PACKED, .overwrite = true}, "r/manifest.json"},
};

/* Flips bits all over a file, though few in its padding; read_sample aborts on rows that differ. */
START_TEST(flipped_bits_are_noticed_or_harmless)
{
    assert_ok(write_sample(&cases[_i].output, &data));
    buffer intact = {0};
    assert_ok(file_load(cases[_i].victim, &intact, &cause));
    int fd = open(cases[_i].victim, O_WRONLY);
    uint64_t seed = 3;
    size_t noticed = 0;
    size_t stride = intact.size > 1000 ? 5 : 1;
    for (size_t i = 0; i < intact.size; i += stride) {
        if (intact.data[i] == 0 && random_below(&seed, 8) != 0) {
            continue;
        }
        char flipped = (char)(intact.data[i] ^ (1 << random_below(&seed, 8)));
        assert_quietly(pwrite(fd, &flipped, 1, (off_t)i) == 1);
        noticed += !read_sample(cases[_i].output.path, &data);
        failure_clear(&cause);
        assert_quietly(pwrite(fd, intact.data + i, 1, (off_t)i) == 1);
    }
    ck_assert_uint_ge(noticed, 20);
    close(fd);
    buffer_free(&intact);
}
END_TEST

START_TEST(truncated_and_missing_files_are_named)
{
    const char *path = cases[_i].output.path;
    assert_ok(write_sample(&cases[_i].output, &data));
    buffer intact = {0};
    assert_ok(file_load(cases[_i].victim, &intact, &cause));
    write_file(cases[_i].victim, mr_bytes_of(intact.data, intact.size - 2));
    assert_fails(read_sample(path, &data), cases[_i].victim);
    ck_assert_int_eq(unlink(cases[_i].victim), 0);
    assert_fails(read_sample(path, &data), strrchr(cases[_i].victim, '.'));
    buffer_free(&intact);
}
END_TEST

START_TEST(a_saved_part_is_compared_with_its_summary)
{
    const output_spec *output = &cases[_i].output;
    part_writer *writer =
        part_writer_new(&(part_request){output, data.schema, true, false, 0}, &cause);
    finished_part part = {.path = "part"};
    assert_ok(write_part(writer, &data, 0, &part));
    assert_ok(part_verify("part", output, &part.summary, &cause));
    part.summary.checksum++;
    assert_fails(part_verify("part", output, &part.summary, &cause), "checksum");

    assert_ok(part_writer_begin(writer, "unfinished", &cause));
    assert_ok(part_writer_add(writer, rows[0].key, rows[0].value, &cause));
    part_writer_abandon(writer);
    ck_assert_uint_eq(count_entries("."), 1);
    part_writer_free(writer);
}
END_TEST

START_TEST(misplaced_trust_in_the_order_is_found_out)
{
    static const record unsorted[] = {{BYTES("a"), {0}}, {BYTES("c"), {0}}, {BYTES("b"), {0}}};
    sample wrong = {.rows = unsorted, .count = 3, .parts = 1};
    part_writer *writer =
        part_writer_new(&(part_request){&cases[1].output, wrong.schema, true, false, 0}, &cause);
    assert_ok(write_part(writer, &wrong, 0, &(finished_part){.path = "part"}));
    part_writer_free(writer);
    result *opened = result_open("part", &cause);
    assert_ok(opened != NULL);
    assert_fails(result_verify_part(opened, 0, &cause), "not in bytes order at row 3");
    result_close(opened);
}
END_TEST

void add_tests(TCase *tests)
{
    result_skip_exit_cleanup();
    tcase_add_loop_test(tests, flipped_bits_are_noticed_or_harmless, 0, COUNT_OF(cases));
    tcase_add_loop_test(tests, truncated_and_missing_files_are_named, 0, COUNT_OF(cases));
    tcase_add_loop_test(tests, a_saved_part_is_compared_with_its_summary, 0, 4);
    tcase_add_test(tests, misplaced_trust_in_the_order_is_found_out);
}
