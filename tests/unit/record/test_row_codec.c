/* Random tables must come back from their records, and their keys must order as their rows do. */
#include "support.h"

#include <math.h>

#include "base/array.h"
#include "base/random.h"
#include "record/order.h"
#include "record/row_codec.h"

enum {
    MOST_COLUMNS = 5,
    MOST_ROWS = 40,
    TRIALS = 3000
};

typedef struct random_table {
    mr_field fields[MOST_COLUMNS];
    mr_schema schema;
    mr_builder *builder;
    const mr_batch *batch;
    encoded_fields keys;
    encoded_fields values;
} random_table;

static void add_random_value(random_table *table, size_t column, uint64_t *seed)
{
    static const double DOUBLES[] = {0, 1, -1, 1e-310, -2.5e300, INFINITY, -INFINITY, NAN};
    static const char BYTES[] = {0, 1, 2, 'a', 'a', 'a', (char)0xfe, (char)0xff};
    const mr_field *field = &table->fields[column];
    size_t size = field_is_variable(field) ? random_below(seed, 1U << random_below(seed, 9))
                                           : field_width(field);
    char value[256];
    for (size_t i = 0; i < size; i++) {
        value[i] = BYTES[random_below(seed, sizeof BYTES)];
    }
    for (size_t i = 0; field->type < 0 && !field_is_variable(field) && i < size; i += 8) {
        uint64_t bits = random_next(seed) >> random_below(seed, 64) ^ (0 - random_below(seed, 2));
        bits &= field->type == MR_BOOL ? 1 : UINT64_MAX;
        memcpy(value + i, field->type == MR_DOUBLE ? (const void *)&DOUBLES[bits % 8] : &bits, 8);
    }
    bool is_null = field->nullable && random_below(seed, 4) == 0;
    mr_builder_add(table->builder, column, is_null ? mr_no_value() : mr_bytes_of(value, size));
}

static void make_table(random_table *table, uint64_t *seed)
{
    static const mr_type TYPES[] = {MR_INT64, MR_DOUBLE, MR_TEXT,      MR_BYTES,
                                    MR_BOOL,  MR_DATE,   MR_TIMESTAMP, MR_FIXED(3)};
    size_t count = 1 + random_below(seed, MOST_COLUMNS);
    *table = (random_table){.schema = {table->fields, count, random_below(seed, count + 1)}};
    for (size_t i = 0; i < count; i++) {
        size_t type = random_below(seed, COUNT_OF(TYPES));
        table->fields[i] = (mr_field){.name = "c",
                                      .type = TYPES[type],
                                      .length = type < 2 ? (uint32_t)random_below(seed, 3) : 0,
                                      .nullable = random_below(seed, 2),
                                      .descending = random_below(seed, 2)};
    }
    table->builder = mr_builder_new(&table->schema);
    for (size_t i = count * random_below(seed, MOST_ROWS); i > 0; i--) {
        add_random_value(table, i % count, seed);
    }
    const mr_batch *batch = table->batch = mr_builder_take(table->builder);
    assert_quietly(batch != NULL);
    assert_quietly(
        row_encode_keys(&table->keys, &table->schema, batch->columns, batch->rows, &cause) &&
        row_encode_values(&table->values, &table->schema, batch->columns, batch->rows, &cause));
}

static void free_table(random_table *table)
{
    mr_builder_free(table->builder);
    encoded_fields_free(&table->keys);
    encoded_fields_free(&table->values);
}

static void assert_same_value(const mr_batch *a, size_t row_a, const mr_batch *b, size_t row_b,
                              size_t column)
{
    mr_bytes first = mr_value_at(&a->schema->fields[column], &a->columns[column], row_a);
    mr_bytes second = mr_value_at(&a->schema->fields[column], &b->columns[column], row_b);
    assert_quietly(mr_equal(first, second) && (first.data == NULL) == (second.data == NULL));
}

START_TEST(rows_come_back_from_their_records)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        random_table table;
        make_table(&table, &seed);
        row_decoder *decoder = row_decoder_new(&table.schema, &cause);
        for (size_t row = 0; row < table.batch->rows; row++) {
            assert_quietly(row_decoder_add(decoder, table.keys.rows[row], table.values.rows[row]));
        }
        const mr_batch *decoded = row_decoder_take(decoder, &cause);
        assert_quietly(decoded != NULL && decoded->rows == table.batch->rows);
        for (size_t i = 0; i < decoded->rows * table.schema.count; i++) {
            size_t row = i / table.schema.count;
            assert_same_value(table.batch, row, decoded, row, i % table.schema.count);
        }
        row_decoder_free(decoder);
        free_table(&table);
    }
}
END_TEST

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_values(const mr_field *field, const mr_column *column, size_t a, size_t b)
{
    if (field->type == MR_DATE) {
        return COMPARE(mr_date_at(column, a), mr_date_at(column, b));
    }
    if (field->type != MR_INT64 && field->type != MR_TIMESTAMP && field->type != MR_DOUBLE) {
        return mr_compare(mr_value_at(field, column, a), mr_value_at(field, column, b));
    }
    size_t length = max_u64(field->length, 1);
    int order = 0;
    for (size_t i = a * length, j = b * length; order == 0 && i < (a + 1) * length; i++, j++) {
        double x = mr_double_at(column, i);
        double y = mr_double_at(column, j);
        order = field->type != MR_DOUBLE ? COMPARE(mr_int_at(column, i), mr_int_at(column, j))
                : isnan(x) || isnan(y)   ? COMPARE(isnan(x) != 0, isnan(y) != 0)
                                         : COMPARE(x, y);
    }
    return order;
}

static int compare_rows(const mr_batch *batch, size_t a, size_t b, size_t columns)
{
    int order = 0;
    for (size_t i = 0; order == 0 && i < columns; i++) {
        const mr_field *field = &batch->schema->fields[i];
        const mr_column *column = &batch->columns[i];
        order = mr_is_null(column, a) || mr_is_null(column, b)
                    ? COMPARE(mr_is_null(column, a), mr_is_null(column, b))
                    : compare_values(field, column, a, b) * (field->descending ? -1 : 1);
    }
    return COMPARE(order, 0);
}

START_TEST(keys_order_and_group_as_their_rows_do)
{
    uint64_t seed = 2;
    for (int trial = 0; trial < TRIALS; trial++) {
        random_table table;
        make_table(&table, &seed);
        const mr_schema *schema = &table.schema;
        const mr_bytes *keys = table.keys.rows;
        key_order order = {.type = row_key_type(schema)};
        size_t grouped = random_below(&seed, schema->key_count + 1);
        for (size_t a = 0; a < table.batch->rows; a++) {
            for (size_t b = 0; b < a; b++) {
                assert_quietly(COMPARE(key_compare(&order, keys[a], keys[b]), 0) ==
                               compare_rows(table.batch, a, b, schema->key_count));
                assert_quietly(mr_equal(row_key_prefix(schema, keys[a], grouped),
                                        row_key_prefix(schema, keys[b], grouped)) ==
                               (compare_rows(table.batch, a, b, grouped) == 0));
            }
        }
        free_table(&table);
    }
}
END_TEST

START_TEST(gathering_picks_rows_and_nulls)
{
    uint64_t seed = 3;
    for (int trial = 0; trial < TRIALS; trial++) {
        random_table table;
        make_table(&table, &seed);
        uint32_t rows[MOST_ROWS];
        for (size_t i = 0; i < MOST_ROWS; i++) {
            rows[i] = (uint32_t)random_below(&seed, table.batch->rows + 1) - 1;
        }
        mr_builder *builder = mr_builder_new(&table.schema);
        for (size_t i = 0; i < table.schema.count; i++) {
            mr_builder_gather(builder, i, &table.batch->columns[i], rows, 7);
            mr_builder_gather(builder, i, &table.batch->columns[i], rows + 7, MOST_ROWS - 7);
        }
        const mr_batch *picked = mr_builder_take(builder);
        assert_quietly(picked != NULL && picked->rows == MOST_ROWS);
        for (size_t i = 0; i < MOST_ROWS * table.schema.count; i++) {
            if (rows[i % MOST_ROWS] == MR_NULL_ROW) {
                assert_quietly(mr_is_null(&picked->columns[i / MOST_ROWS], i % MOST_ROWS));
            } else {
                assert_same_value(table.batch, rows[i % MOST_ROWS], picked, i % MOST_ROWS,
                                  i / MOST_ROWS);
            }
        }
        mr_builder_free(builder);
        free_table(&table);
    }
}
END_TEST

START_TEST(a_cut_key_is_an_error)
{
    uint64_t seed = 4;
    for (int trial = 0; trial < TRIALS; trial++) {
        random_table table;
        make_table(&table, &seed);
        if (table.batch->rows > 0 && table.schema.key_count > 1) {
            mr_bytes key = table.keys.rows[0];
            key.size = random_below(&seed, key.size);
            row_decoder *decoder = row_decoder_new(&table.schema, &cause);
            row_decoder_add(decoder, key, table.values.rows[0]);
            assert_fails(row_decoder_take(decoder, &cause) != NULL, "does not hold the columns");
            row_decoder_free(decoder);
        }
        free_table(&table);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, rows_come_back_from_their_records);
    tcase_add_test(tests, keys_order_and_group_as_their_rows_do);
    tcase_add_test(tests, gathering_picks_rows_and_nulls);
    tcase_add_test(tests, a_cut_key_is_an_error);
}
