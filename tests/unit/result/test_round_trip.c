/* Rows come back as they were written, from every kind of result. */
#include <math.h>
#include <sys/resource.h>

#include "base/random.h"
#include "fixture.h"

static const output_spec *const outputs[] = {
    &(output_spec){OUTPUT_FILE, "r.h5", FORMAT_HDF5, LAYOUT_STRINGS, .overwrite = true},
    &(output_spec){OUTPUT_FILE, "r.h5", FORMAT_HDF5, LAYOUT_STRINGS, .compress = true,
                   .overwrite = true},
    &(output_spec){OUTPUT_FILE, "r.h5", FORMAT_HDF5, LAYOUT_PACKED, .overwrite = true},
    &(output_spec){OUTPUT_FOLDER, "r", FORMAT_HDF5, LAYOUT_PACKED, .overwrite = true},
    &(output_spec){OUTPUT_FOLDER, "r", FORMAT_HDF5, LAYOUT_PACKED, .compress = true,
                   .overwrite = true},
    &(output_spec){OUTPUT_FOLDER, "r", FORMAT_HDF5, LAYOUT_STRINGS, .overwrite = true},
    &(output_spec){OUTPUT_FOLDER, "r", FORMAT_JSONL, LAYOUT_PACKED, .overwrite = true},
    &(output_spec){OUTPUT_FOLDER, "r", FORMAT_TEXT, LAYOUT_PACKED, .overwrite = true},
};

static void round_trip(const output_spec *output, sample *data)
{
    assert_ok(write_sample(output, data));
    assert_ok(read_sample(output->path, data));
    ck_assert(result_recognise(output->path));
    ck_assert_uint_eq(count_entries("."), 1);
}

static result_order order_of(const char *path)
{
    result *opened = result_open(path, &cause);
    assert_ok(opened != NULL);
    result_order order = result_get_schema(opened).order;
    result_close(opened);
    return order;
}

START_TEST(no_rows)
{
    static const mr_type types[] = {MR_BYTES, MR_INT64, MR_FIXED(3)};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        round_trip(outputs[_i],
                   &(sample){.schema = {.key = types[i], .value = types[i], .order = ORDER_BYTES},
                             .parts = 2});
    }
}
END_TEST

START_TEST(empty_and_absent_values_stay_distinct)
{
    static const record rows[] = {{BYTES(""), {0}},          {BYTES("a"), {0}},
                                  {BYTES("b"), BYTES("")},   {BYTES("c"), BYTES("x\ty")},
                                  {BYTES("d"), BYTES("\"")}, {BYTES("e"), {0}}};
    for (size_t first = 0; first < COUNT_OF(rows); first++) {
        for (uint32_t parts = 1; parts <= 2; parts++) {
            sample data = {.schema = {.key = MR_BYTES, .value = MR_BYTES, .order = ORDER_BYTES},
                           .rows = rows + first,
                           .count = COUNT_OF(rows) - first,
                           .parts = parts};
            round_trip(outputs[_i], &data);
        }
    }
}
END_TEST

START_TEST(any_bytes_survive)
{
    static const record rows[] = {{BYTES("a"), BYTES("\xff")},
                                  {BYTES("a\0"), BYTES("\\\x01\r")},
                                  {BYTES("a\0\0"), BYTES("\xff\xfe")},
                                  {BYTES("caf\xc3\xa9"), BYTES("\xed\xa0\x80")},
                                  {BYTES("\xff\xff\xff\xff\xff\xff\xff\xff"), BYTES("\0")}};
    const output_spec *output = outputs[_i];
    sample data = {.schema = {.key = MR_BYTES, .value = MR_BYTES, .order = ORDER_BYTES},
                   .rows = rows,
                   .count = 5,
                   .parts = 3};
    round_trip(output, &data);
    ck_assert_int_eq(data.notes, output->format == FORMAT_HDF5 && output->layout == LAYOUT_STRINGS);
}
END_TEST

START_TEST(numbers_are_merged_by_value)
{
    static const double keys[] = {-NAN, -INFINITY, -1e300, -0.1,     -0.0,
                                  0.0,  5e-324,    3,      INFINITY, NAN};
    static const int64_t values[] = {INT64_MIN, -1, 0, 1, 9, 10, 99, 100, 12345, INT64_MAX};
    record rows[2][COUNT_OF(keys)];
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        rows[0][i] = (record){mr_bytes_of(&keys[i], 8), mr_bytes_of(&values[i], 8)};
        rows[1][i] = (record){rows[0][i].value, rows[0][i].key};
    }
    sample data = {.schema = {.key = MR_DOUBLE, .value = MR_INT64, .order = ORDER_NUMERIC},
                   .rows = rows[0],
                   .count = 10,
                   .parts = 3};
    round_trip(outputs[_i], &data);
    data.schema = (result_schema){.key = MR_INT64, .value = MR_DOUBLE, .order = ORDER_NUMERIC};
    data.rows = rows[1];
    round_trip(outputs[_i], &data);
}
END_TEST

enum {
    POOL_SIZE = 3 * 1024 * 1024
};

static char *random_letters(uint64_t *seed)
{
    char *pool = array_new(POOL_SIZE, 1, &cause);
    for (size_t i = 0; i < POOL_SIZE; i++) {
        pool[i] = (char)('a' + random_below(seed, 4));
    }
    return pool;
}

static mr_bytes random_field(const char *pool, uint64_t *seed, size_t size)
{
    return mr_bytes_of(pool + random_below(seed, POOL_SIZE - size), size);
}

/* Crosses the bounds of batches, chunks and heap collections, and meets values only late. */
START_TEST(rows_of_every_size)
{
    enum {
        COUNT = 40000
    };
    static const size_t long_sizes[] = {4095, 4096, 4097, 70001, 262144, 1500000};
    uint64_t seed = 1;
    char *pool = random_letters(&seed);
    record *rows = array_new(COUNT, sizeof *rows, &cause);
    for (size_t i = 0; i < COUNT; i++) {
        size_t size = i % 5000 == 4999 ? long_sizes[i / 5000 % 6] : random_below(&seed, 40);
        rows[i].key = random_field(pool, &seed, size);
        if (i > 3000 && i % 7 != 0) {
            rows[i].value = random_field(pool, &seed, i == 30000 ? 300000 : random_below(&seed, 9));
        }
    }
    sample data = {.schema = {.key = MR_BYTES, .value = MR_BYTES, .order = ORDER_INPUT},
                   .rows = rows,
                   .count = COUNT,
                   .parts = 1};
    round_trip(outputs[_i], &data);
    free(rows);
    free(pool);
}
END_TEST

START_TEST(fixed_records_of_every_width)
{
    static const struct {
        mr_type key;
        mr_type value;
        size_t count;
    } shapes[] = {{10, 90, 13000}, {1, MR_NONE, 5}, {2, 1100000, 2}, {300000, 4, 4}};
    uint64_t seed = 2;
    char *pool = random_letters(&seed);
    for (size_t i = 0; i < POOL_SIZE; i += 5) {
        pool[i] = '\n';
    }
    for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
        sample data = {.schema = {.key = shapes[shape].key,
                                  .value = shapes[shape].value,
                                  .order = ORDER_INPUT},
                       .count = shapes[shape].count,
                       .parts = 1};
        record *rows = array_new(data.count, sizeof *rows, &cause);
        for (size_t i = 0; i < data.count; i++) {
            rows[i].key = random_field(pool, &seed, type_width(data.schema.key));
            if (data.schema.value != MR_NONE) {
                rows[i].value = random_field(pool, &seed, type_width(data.schema.value));
            }
        }
        data.rows = rows;
        round_trip(outputs[_i], &data);
        free(rows);
    }
    free(pool);
}
END_TEST

/* Each key lies in every part, so the values show whether ties kept the order of the parts. */
START_TEST(many_parts_merge_in_passes_and_keep_ties)
{
    enum {
        PARTS = 90,
        COUNT = PARTS * 60
    };
    static char keys[COUNT][24];
    static int64_t values[COUNT];
    static record rows[COUNT];
    for (int i = 0; i < COUNT; i++) {
        snprintf(keys[i], sizeof keys[i], "long prefix %04d", i / PARTS);
        values[i] = i;
        rows[i] = (record){mr_string(keys[i]), mr_bytes_of(&values[i], 8)};
    }
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}), 0);
    sample data = {.schema = {.key = MR_BYTES, .value = MR_INT64, .order = ORDER_BYTES},
                   .rows = rows,
                   .count = COUNT,
                   .parts = PARTS};
    data.memory = _i % 2 == 0 ? 1 * GIB : 7 * MIB;
    round_trip(outputs[_i / 2 * 3], &data);
}
END_TEST

START_TEST(keys_out_of_order_make_the_order_custom)
{
    static const record rows[] = {{BYTES("b"), {0}}, {BYTES("a"), {0}}};
    sample data = {.schema = {.key = MR_BYTES, .value = MR_NONE, .order = ORDER_BYTES},
                   .rows = rows,
                   .count = 2,
                   .parts = 1};
    round_trip(outputs[_i], &data);
    ck_assert_int_eq(order_of(outputs[_i]->path), ORDER_CUSTOM);
}
END_TEST

START_TEST(text_parts_find_keys_that_hold_tabs)
{
    static const record valued[] = {{BYTES("a"), BYTES("2")}, {BYTES("a\t1"), BYTES("3")}};
    static const record bare[] = {{BYTES("a\tb"), {0}}, {BYTES("a\tc"), {0}}};
    output_spec output = spec_of("r", FORMAT_TEXT, LAYOUT_PACKED);
    sample data = {.schema = {.key = MR_BYTES, .value = MR_BYTES, .order = ORDER_BYTES},
                   .rows = valued,
                   .count = 2,
                   .parts = 2};
    round_trip(&output, &data);
    data.rows = bare;
    round_trip(&output, &data);
    ck_assert_int_eq(data.notes, 0);
}
END_TEST

START_TEST(text_parts_with_line_ends_in_rows_read_as_lines)
{
    static const record rows[] = {{BYTES("z\nb"), BYTES("1")}};
    static const record lines[] = {{BYTES("z"), {0}}, {BYTES("b"), BYTES("1")}};
    output_spec output = spec_of("r", FORMAT_TEXT, LAYOUT_PACKED);
    sample data = {.schema = {.key = MR_BYTES, .value = MR_BYTES, .order = ORDER_BYTES},
                   .rows = rows,
                   .count = 1,
                   .parts = 2};
    assert_ok(write_sample(&output, &data));
    ck_assert_int_eq(data.notes, 1);
    assert_ok(read_sample("r", &(sample){.rows = lines, .count = 2}));
    ck_assert_int_eq(order_of("r"), ORDER_CUSTOM);
}
END_TEST

START_TEST(summaries_survive_encoding)
{
    part_summary sent = {1, 2, UINT64_MAX, 4, true, true, SPLIT_LAST_TAB, PART_KEYED_LINES, true};
    part_summary got;
    buffer encoded = {0};
    part_summary_encode(&sent, &encoded);
    cursor in = cursor_over(buffer_bytes(&encoded));
    part_summary_decode(&in, &got);
    ck_assert(!in.failed && in.rest.size == 0);
    ck_assert(got.rows == 1 && got.bytes == 2 && got.checksum == UINT64_MAX &&
              got.largest_row == 4);
    ck_assert(got.unordered && got.holds_nul && got.split == SPLIT_LAST_TAB);
    buffer_free(&encoded);
}
END_TEST

void add_tests(TCase *tests)
{
    const int kinds = COUNT_OF(outputs);
    tcase_add_loop_test(tests, no_rows, 0, kinds);
    tcase_add_loop_test(tests, empty_and_absent_values_stay_distinct, 0, kinds);
    tcase_add_loop_test(tests, any_bytes_survive, 0, kinds);
    tcase_add_loop_test(tests, numbers_are_merged_by_value, 0, kinds);
    tcase_add_loop_test(tests, rows_of_every_size, 0, kinds);
    tcase_add_loop_test(tests, fixed_records_of_every_width, 0, kinds);
    tcase_add_loop_test(tests, many_parts_merge_in_passes_and_keep_ties, 0, 6);
    tcase_add_loop_test(tests, keys_out_of_order_make_the_order_custom, 0, kinds);
    tcase_add_test(tests, text_parts_find_keys_that_hold_tabs);
    tcase_add_test(tests, text_parts_with_line_ends_in_rows_read_as_lines);
    tcase_add_test(tests, summaries_survive_encoding);
}
