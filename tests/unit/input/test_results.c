#include <stdio.h>
#include <sys/resource.h>

#include "support.h"

#include "../result/fixture.h"
#undef BYTES /* that one is an initialiser */
#include "reading.h"

enum {
    ROWS = 40000
};

/* Keys in order. Every third row has no value, and every fifth an empty one. */
static void write_rows(const output_spec *output, result_order order, uint32_t parts,
                       buffer *printed)
{
    static char keys[ROWS][8];
    static record rows[ROWS];
    buffer_clear(printed);
    for (int i = 0; i < ROWS; i++) {
        snprintf(keys[i], sizeof keys[i], "%06d", i);
        rows[i] = (record){mr_string(keys[i]),
                           mr_bytes_of(i % 3 ? "wxyz" : NULL, i % 3 ? (size_t)i % 5 : 0)};
        buffer_printf(printed, "%s%s%.*s\n", keys[i], i % 3 ? "\t" : "", (int)rows[i].value.size,
                      "wxyz");
    }
    assert_ok(write_sample(output, &(sample){{.key = MR_BYTES, .value = MR_BYTES, .order = order},
                                             rows,
                                             ROWS,
                                             .parts = parts}));
}

static void assert_printed(reading *run, buffer *printed)
{
    for (size_t i = 0; i < run->records.size; i++) {
        run->records.data[i] = (char)(run->records.data[i] == '|' ? '\n' : run->records.data[i]);
    }
    ck_assert(mr_equal(buffer_bytes(&run->records), buffer_bytes(printed)));
}

START_TEST(every_form_is_read_in_ranges_as_lines_or_rows)
{
    static const struct {
        const char *path;
        output_format format;
        output_layout layout;
    } FORMS[] = {
        {"r.h5", FORMAT_HDF5, LAYOUT_STRINGS}, {"r.h5", FORMAT_HDF5, LAYOUT_PACKED},
        {"r", FORMAT_HDF5, LAYOUT_PACKED},     {"r", FORMAT_TEXT, LAYOUT_PACKED},
        {"r", FORMAT_JSONL, LAYOUT_PACKED},
    };
    size_t form = (size_t)_i % COUNT_OF(FORMS);
    output_spec output = spec_of(FORMS[form].path, FORMS[form].format, FORMS[form].layout);
    output.compress = (size_t)_i >= COUNT_OF(FORMS);
    buffer printed = {0};
    write_rows(&output, ORDER_INPUT, 3, &printed);
    reading run = reading_of(output.path);
    for (int as_rows = 0; as_rows < 2; as_rows++) {
        run.format.takes_rows = as_rows;
        assert_ok(list_files(&run));
        assert_ok(plan_splits(&run, input_list_expected_bytes(run.files) / 7) && read_splits(&run));
        ck_assert_uint_ge(split_plan_count(run.plan), 7);
        assert_printed(&run, &printed);
    }
    buffer_free(&printed);
    reading_free(&run);
}
END_TEST

START_TEST(sorted_parts_are_merged_for_lines_and_shared_out_for_rows)
{
    buffer printed = {0};
    output_spec output = spec_of("d/r", FORMAT_HDF5, LAYOUT_PACKED);
    shell("mkdir d");
    write_rows(&output, ORDER_BYTES, 4, &printed);
    reading run = reading_of("d");
    assert_ok(read_input(&run, 50000));
    assert_printed(&run, &printed);
    run.format.takes_rows = true;
    assert_ok(read_input(&run, 50000));
    ck_assert_uint_gt(split_plan_count(run.plan), 4);
    ck_assert_uint_eq(run.blocks, ROWS);
    ck_assert_mem_eq(run.records.data, "000000\n000004\twxyz\n", 19);
    buffer_free(&printed);
    reading_free(&run);
}
END_TEST

START_TEST(damage_is_noticed_whichever_range_holds_it)
{
    buffer printed = {0};
    output_spec output = spec_of("r.h5", FORMAT_HDF5, LAYOUT_PACKED);
    write_rows(&output, ORDER_BYTES, 1, &printed);
    shell("LC_ALL=C sed -i s/039000039001/039000039002/ r.h5");
    reading run = reading_of("r.h5");
    assert_fails(read_input(&run, 50000), "r.h5 is damaged");
    run.format.skip_bad_files = true;
    assert_read(&run, 50000, "");
    assert_noted(&run, "skip[r.h5]");
    write_rows(&output, ORDER_BYTES, 1, &printed);
    run.format.skip_bad_files = false;
    assert_ok(list_files(&run) && plan_splits(&run, MIB));
    assert_ok(
        write_sample(&output, &(sample){{.key = MR_BYTES, .value = MR_BYTES, .order = ORDER_BYTES},
                                        .parts = 1}));
    assert_refused(read_splits(&run), "r.h5 was changed or replaced");
    assert_read(&run, 1, "");
    buffer_free(&printed);
    reading_free(&run);
}
END_TEST

START_TEST(a_truncated_file_is_called_damaged)
{
    buffer printed = {0};
    output_spec output = spec_of("r.h5", FORMAT_HDF5, LAYOUT_PACKED);
    write_rows(&output, ORDER_BYTES, 1, &printed);
    shell("truncate -s -1000 r.h5");
    reading run = reading_of("r.h5");
    assert_refused(list_files(&run), "r.h5 is damaged");
    buffer_free(&printed);
    reading_free(&run);
}
END_TEST

START_TEST(an_error_that_may_pass_skips_no_result)
{
    buffer printed = {0};
    output_spec output = spec_of(_i == 0 ? "r" : "r.h5", FORMAT_HDF5, LAYOUT_PACKED);
    write_rows(&output, ORDER_BYTES, 1, &printed);
    reading run = reading_of(output.path);
    run.format.skip_bad_files = true;
    assert_ok(list_files(&run) && plan_splits(&run, MIB));
    struct rlimit usual;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &usual), 0);
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}), 0);
    bool ok = read_splits(&run);
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &usual), 0);
    ck_assert_int_eq(cause.status, MR_FAILED);
    assert_fails(ok, "Too many open files");
    buffer_free(&printed);
    reading_free(&run);
}
END_TEST

START_TEST(numbers_and_line_ends_are_as_cat_prints_them)
{
    int64_t numbers[] = {-5, 7};
    record rows[] = {{BYTES("a\r\nb"), mr_bytes_of(&numbers[0], 8)},
                     {BYTES("c"), mr_bytes_of(&numbers[1], 8)}};
    output_spec output = spec_of("r.h5", FORMAT_HDF5, LAYOUT_STRINGS);
    assert_ok(write_sample(
        &output,
        &(sample){
            {.key = MR_BYTES, .value = MR_INT64, .order = ORDER_BYTES}, rows, 2, .parts = 1}));
    reading run = reading_of("r.h5");
    assert_read(&run, MIB, "a|b\t-5|c\t7|");
    run.single_records = true;
    assert_read(&run, 1, "a|b\t-5|c\t7|");
    ck_assert_uint_eq(split_plan_count(run.plan), 2);
    ck_assert_str_eq(text_of(&run.places), "r.h5:0 r.h5:0 r.h5:1 ");
    run.format.size_limit = 3;
    assert_refused(read_input(&run, 1), "r.h5: row 0 has a record of 4 B, and needs --memory");
    run.format.delimiter = BYTES(",");
    assert_refused(list_files(&run), "r.h5 is a result that holds lines");
    reading_free(&run);
}
END_TEST

START_TEST(fixed_rows_are_fixed_records)
{
    record rows[] = {{BYTES("a"), BYTES("\r\n")}, {BYTES("b"), BYTES("yz")}};
    output_spec output = spec_of("r", FORMAT_HDF5, LAYOUT_PACKED);
    assert_ok(write_sample(
        &output, &(sample){{.key = 1, .value = 2, .order = ORDER_INPUT}, rows, 2, .parts = 1}));
    reading run = reading_of("r");
    assert_refused(list_files(&run), "r is a result that holds records of 3 bytes");
    run.format.record_size = 3;
    assert_read(&run, 1, "a\r\n|byz|");
    reading_free(&run);
}
END_TEST

START_TEST(a_crawl_gives_the_text_of_each_page)
{
    record rows[] = {{BYTES("http://a/"), BYTES("{\"text\": \"one\\ntwo\"}")},
                     {BYTES("http://b/"), BYTES("{\"status\": 404}")},
                     {BYTES("http://c/"), BYTES("{\"text\": \"caf\\u00e9\\n\"}")}};
    output_spec output = spec_of("r", FORMAT_HDF5, LAYOUT_PACKED);
    assert_ok(write_sample(
        &output,
        &(sample){
            {.key = MR_BYTES, .value = MR_BYTES, .order = ORDER_BYTES}, rows, 3, .parts = 2}));
    shell("sed -i 's/\"test\"/\"crawl\"/' r/manifest.json");
    reading run = reading_of("r");
    assert_read(&run, 1, "one|two|caf\u00e9|");
    ck_assert_str_eq(text_of(&run.places), "http://a/:0 http://c/:2 ");
    reading_free(&run);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_form_is_read_in_ranges_as_lines_or_rows, 0, 7);
    tcase_add_test(tests, sorted_parts_are_merged_for_lines_and_shared_out_for_rows);
    tcase_add_test(tests, damage_is_noticed_whichever_range_holds_it);
    tcase_add_test(tests, a_truncated_file_is_called_damaged);
    tcase_add_loop_test(tests, an_error_that_may_pass_skips_no_result, 0, 2);
    tcase_add_test(tests, numbers_and_line_ends_are_as_cat_prints_them);
    tcase_add_test(tests, fixed_rows_are_fixed_records);
    tcase_add_test(tests, a_crawl_gives_the_text_of_each_page);
}
