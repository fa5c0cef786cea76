/* Random CSV against simple models, and guesses that turn out wrong. */
#include "table_cases.h"

#include <stdio.h>

#include "base/random.h"
#include "input/parser/csv_kernel.h"

static const char *pick(uint64_t *seed, const char *const *choices, size_t count)
{
    return choices[random_below(seed, count)];
}

/* Lists where fields end, without the state machine. Returns the place of an error, or SIZE_MAX. */
static size_t model_field_ends(const char *text, uint32_t *ends, size_t *count)
{
    for (const char *at = text;;) {
        const char *first = at + strspn(at, " ");
        if (*first == '"') {
            at = first;
            while (at != NULL && *at == '"') {
                at = strchr(at + 1, '"');
                at = at != NULL ? at + 1 : NULL;
            }
            if (at == NULL) {
                return SIZE_MAX;
            }
            at += strspn(at, " ");
        } else {
            at += strcspn(at, ",\r\n");
        }
        if (*at == '\0' || strchr(",\r\n", *at) == NULL) {
            return *at == '\0' ? SIZE_MAX : (size_t)(at - text);
        }
        ends[(*count)++] = (uint32_t)(at - text);
        at += strncmp(at, "\r\n", 2) == 0 ? 2 : 1;
    }
}

START_TEST(each_kernel_finds_the_fields_of_any_text)
{
    static const char *const PIECES[] = {"a",    "bcdefgh", ",",          ",",           "\n",
                                         "\r\n", "\r",      ",\"x,\n\",", ",\"\"\"\"\n", "\xc3\xa9",
                                         " ",    "5\"",     ", \"y\"  ,", "\""};
    static uint32_t field_ends[CSV_INDEX_FIELDS];
    static uint32_t record_ends[CSV_INDEX_FIELDS];
    const csv_kernel *kernels[CSV_MOST_KERNELS];
    size_t kernel_count = csv_kernel_list(kernels);
    uint64_t seed = 1;
    for (int trial = 0; trial < 5000; trial++) {
        char text[1200] = "";
        char *end = text;
        size_t kinds = COUNT_OF(PIECES) - random_below(&seed, 5);
        for (size_t left = random_below(&seed, 120); left > 0; left--) {
            end = stpcpy(end, pick(&seed, PIECES, kinds));
        }
        uint32_t ends[sizeof text];
        size_t count = 0;
        size_t error = model_field_ends(text, ends, &count);
        memset(end, "\",\nx"[trial % 4], 64);
        for (size_t k = 0; k < kernel_count; k++) {
            csv_index index = {.field_ends = field_ends, .record_ends = record_ends};
            kernels[k]->index((csv_syntax){',', true}, mr_bytes_of(text, (size_t)(end - text)),
                              &index);
            assert_quietly(index.error == error && index.fields == count);
            assert_quietly(memcmp(ends, field_ends, count * sizeof *ends) == 0);
            size_t records = 0;
            for (size_t i = 0; i < count; i++) {
                assert_quietly(text[ends[i]] == ',' || record_ends[records++] == i + 1);
            }
            assert_quietly(records == index.records);
        }
    }
}
END_TEST

/* Whether a read accepts the guess that column a holds integers. */
static bool reads_as_integers(table_reading *reading)
{
    table_source source = {"t", reading, read_memory, seek_memory, reading->text.size};
    table_probe probe = {0};
    assert_quietly(CSV_FORMAT.probe(&reading->options, &source, &probe, &cause));
    mr_schema schema = {&(mr_field){.name = "a", .type = MR_INT64}, 1, 0};
    table_request request = {
        &reading->options, &source, buffer_bytes(&probe.layout), {.end = 100}, .schema = &schema};
    bool ok =
        CSV_FORMAT.read(&request, &(table_sink){.take = print_rows, .context = reading}, &cause);
    failure_clear(&cause);
    table_probe_free(&probe);
    return ok;
}

START_TEST(only_plain_integers_are_read_as_such)
{
    uint64_t seed = 5;
    for (int trial = 0; trial < 150; trial++) {
        char value[24] = "";
        for (size_t left = 1 + random_below(&seed, trial % 2 ? 4 : 19), i = 0; i < left; i++) {
            value[i] = "0123456789-0/:x"[random_below(&seed, i == 0 || trial % 3 == 0 ? 15 : 10)];
        }
        char plain[24];
        snprintf(plain, sizeof plain, "%lld", strtoll(value, NULL, 10));
        bool integer = strcmp(plain, value) == 0 || strcmp(value, "-0") == 0;
        buffer file = {0};
        buffer_printf(&file, "a\n-1\n%s\n0\n12345678\n", value);
        table_reading reading = {.format = &CSV_FORMAT, .text = buffer_bytes(&file)};
        char expected[64];
        snprintf(expected, sizeof expected, "a:%s\n-1\n%s\n0\n12345678", integer ? "int64" : "text",
                 integer ? plain : value);
        check_reading(&reading, expected);
        assert_quietly(reads_as_integers(&reading) == integer);
        buffer_free(&reading.printed);
        buffer_free(&file);
    }
}
END_TEST

static void add_text(uint64_t *seed, char separator, buffer *file, buffer *expected)
{
    static const char *const PIECES[] = {
        "a",  "\xc3\xa9", "\"", ",",         ";",
        "\n", "\r\n",     " ",  "\n1,2,3\n", "0123456789012345678901234567890123"};
    char value[256] = "";
    char *end = stpcpy(value, random_below(seed, 4) == 0 ? "\"" : "x");
    for (size_t left = random_below(seed, 4); left > 0; left--) {
        end = stpcpy(end, pick(seed, PIECES, COUNT_OF(PIECES)));
    }
    bool quoted = value[0] == '"' || strpbrk(value, (char[]){separator, '\n', '\0'}) != NULL;
    buffer_append(file, "\"", quoted);
    for (const char *at = value; at < end; at++) {
        buffer_append(file, "\"", quoted && *at == '"');
        buffer_append(file, at, 1);
    }
    buffer_append(file, "\"", quoted);
    buffer_printf(expected, "%s", value);
}

static void make_table(uint64_t *seed, size_t rows, char separator, buffer *file, buffer *expected)
{
    static const char *const LINE_ENDS[] = {"\n", "\r\n", "\r"};
    const char *line_end = pick(seed, LINE_ENDS, COUNT_OF(LINE_ENDS));
    size_t columns = 2 + random_below(seed, 3);
    uint64_t types[4];
    for (size_t i = 0; i < columns; i++) {
        static const char *const TYPES[] = {"int64", "double", "text", "text"};
        types[i] = random_below(seed, COUNT_OF(TYPES));
        buffer_append(file, &separator, i > 0);
        buffer_printf(file, "c%zu", i);
        buffer_printf(expected, "%sc%zu:%s", i > 0 ? "|" : "", i, TYPES[types[i]]);
    }
    for (size_t row = 0; row < rows; row++) {
        buffer_printf(file, "%s%s", line_end, random_below(seed, 9) == 0 ? line_end : "");
        buffer_printf(expected, "\n");
        size_t null = row > 0 ? random_below(seed, 2 * columns) : columns;
        for (size_t i = 0; i < columns; i++) {
            buffer_append(file, &separator, i > 0);
            buffer_append(expected, "|", i > 0);
            int64_t number = (int64_t)random_next(seed) >> random_below(seed, 64);
            if (i == null) {
                buffer_printf(expected, "~");
            } else if (types[i] == 0) {
                buffer_printf(file, "%" PRId64, number);
                buffer_printf(expected, "%" PRId64, number);
            } else if (types[i] == 1) {
                buffer_printf(file, "%.16e", (double)number / 1000);
                buffer_printf(expected, "%.15g", (double)number / 1000);
            } else {
                add_text(seed, separator, file, expected);
            }
        }
    }
    buffer_printf(file, "%s", random_below(seed, 2) == 0 ? line_end : "");
}

START_TEST(random_tables_come_back_at_every_split_size)
{
    uint64_t seed = 2;
    for (size_t trial = 0; trial < 21; trial++) {
        buffer file = {0};
        buffer expected = {0};
        bool large = trial % 11 == 0;
        make_table(&seed, large ? 3000 : 1 + trial % 7, ",;\t"[trial % 3], &file, &expected);
        table_reading reading = {.format = &CSV_FORMAT, .text = buffer_bytes(&file)};
        for (; reading.split <= file.size;
             reading.split += large ? 30011 + 2 * reading.split : 1 + reading.split / 3) {
            check_reading(&reading, expected.data);
        }
        buffer_free(&file);
        buffer_free(&expected);
    }
}
END_TEST

START_TEST(splits_among_quoted_line_ends_are_guessed_right)
{
    static const char *const ROWS[] = {"1,\"one\ntwo, and\nthree\"\n", "\"a\nb\",2\r\n",
                                       "1,5\" pipe\n", "1,\"say \"\"x\"\"\n\"\n"};
    buffer file = {0};
    bury(&file, "a,b\n", ROWS[_i], ROWS[_i]);
    table_reading reading = {.format = &CSV_FORMAT, .text = buffer_bytes(&file), .split = 10007};
    assert_ok(read_table(&reading, &cause));
    ck_assert(!reading.started_again);
    buffer_free(&reading.printed);
    buffer_free(&file);
}
END_TEST

START_TEST(a_value_far_into_the_file_settles_the_type)
{
    static const char *const CASES[][4] = {
        {"x,1\n", "x,2.5\n", "b:double", "|2.5\n"},
        {"x,1.5\n", "x,007\n", "b:text", "|007\n"},
        {"x,1.5\n", "x,99999999999999999999\n", "b:text", "|999"},
        {"x,\n", "x,5\n", "b:int64", "|5\n"},
        {"x,NA\n", "x,5\n", "b:int64", "|~\n"}};
    buffer file = {0};
    bury(&file, "a,b\n", CASES[_i][0], CASES[_i][1]);
    table_reading reading = {.format = &CSV_FORMAT, .text = buffer_bytes(&file), .split = 70001};
    assert_ok(read_table(&reading, &cause));
    ck_assert(reading.started_again);
    ck_assert_ptr_nonnull(strstr(reading.printed.data, CASES[_i][2]));
    ck_assert_ptr_nonnull(strstr(reading.printed.data, CASES[_i][3]));
    buffer_free(&reading.printed);
    buffer_free(&file);
}
END_TEST

START_TEST(a_table_within_a_quoted_field_misleads_neither_splits_nor_types)
{
    buffer file = {0};
    bury(&file, "a,b\n", "1,x\n", "1,x\n");
    file.size = 80004;
    buffer_printf(&file, "2,\"");
    while (file.size < 400000) {
        buffer_printf(&file, "no,y\n");
    }
    buffer_printf(&file, "\"\n3,z\n");
    table_reading reading = {.format = &CSV_FORMAT, .text = buffer_bytes(&file), .wanted = "a"};
    for (reading.split = 50000; reading.split < 1000000; reading.split *= 10) {
        assert_ok(read_table(&reading, &cause));
        ck_assert(strncmp(reading.printed.data, "a:int64\n", 8) == 0);
        ck_assert_str_eq(reading.printed.data + reading.printed.size - 6, "\n1\n2\n3");
    }
    buffer_free(&reading.printed);
    buffer_free(&file);
}
END_TEST

START_TEST(lines_are_counted_with_and_without_seeking)
{
    buffer file = {0};
    for (size_t split = 0; split <= 30000; split += 30000) {
        table_reading reading = {.format = &CSV_FORMAT, .split = split, .with_lines = true};
        reading.text = mr_string("T\na,b\r\n\"\n\",1\r,\n\nx,2\na,b");
        check_reading(&reading, "a:text|b:int64\n3:\n|1\n7:x|2");
        ck_assert_uint_eq(reading.rows_left_out, 2);
        bury(&file, "a,b\r\n", "1,2\r\n", "1,2\r\n");
        buffer_printf(&file, "3\r\n");
        reading =
            (table_reading){.format = &CSV_FORMAT, .text = buffer_bytes(&file), .split = split};
        check_reading(&reading, "!t, line 100001: the row '3'");
        bury(&file, "a,b\n", "1,2\n", "1,\"2\n");
        reading.text = buffer_bytes(&file);
        reading.options.record_limit = 100000;
        check_reading(&reading, "!t, line 20002: the row '1,\"2' is longer than the limit");
    }
    buffer_free(&file);
}
END_TEST

START_TEST(columns_are_matched_by_name)
{
    table_reading reading = {.text = mr_string("b,x,a\n1,2,3\n"), .split = 100};
    table_source source = {"t", &reading, read_memory, seek_memory, reading.text.size};
    table_options options = {.record_limit = 100};
    table_probe probe = {0};
    assert_ok(CSV_FORMAT.probe(&options, &source, &probe, &cause));
    mr_field fields[] = {{.name = "a", .type = MR_DOUBLE},
                         {.name = "absent", .type = MR_INT64},
                         {.name = "b", .type = MR_TEXT}};
    mr_schema schema = {fields, COUNT_OF(fields), 0};
    table_request request = {
        &options, &source, buffer_bytes(&probe.layout), {.end = 100}, .schema = &schema};
    table_sink sink = {.take = print_rows, .context = &reading};
    assert_ok(CSV_FORMAT.read(&request, &sink, &cause));
    schema.count = 0;
    assert_ok(CSV_FORMAT.read(&request, &sink, &cause));
    ck_assert(mr_equal(buffer_bytes(&reading.printed), mr_string("\n3|~|1\n")));
    ck_assert_int_eq(column_type(table_evidence_find(&probe.evidence, "x")), MR_INT64);
    buffer_free(&reading.printed);
    table_probe_free(&probe);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_kernel_finds_the_fields_of_any_text);
    tcase_add_test(tests, only_plain_integers_are_read_as_such);
    tcase_add_test(tests, random_tables_come_back_at_every_split_size);
    tcase_add_loop_test(tests, splits_among_quoted_line_ends_are_guessed_right, 0, 4);
    tcase_add_loop_test(tests, a_value_far_into_the_file_settles_the_type, 0, 5);
    tcase_add_test(tests, a_table_within_a_quoted_field_misleads_neither_splits_nor_types);
    tcase_add_test(tests, lines_are_counted_with_and_without_seeking);
    tcase_add_test(tests, columns_are_matched_by_name);
}
