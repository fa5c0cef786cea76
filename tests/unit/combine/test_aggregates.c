/* Random rows go through the hash table in random order, and the states that come out are merged.
 * The results must be those of a plain computation on each key's rows. */
#include "support.h"

#include <math.h>
#include <millrace/aggregates.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "base/random.h"
#include "combine/hash_table.h"

enum {
    KEY,
    INTEGER,
    DOUBLE,
    TEXT,
    VECTOR,
    COLUMNS,
    LENGTH = 3,
    SPLITS = 30,
    SPLIT_ROWS = 700,
    ROWS = SPLITS * SPLIT_ROWS
};

static const mr_field FIELDS[] = {{"key", .type = MR_BYTES},
                                  {"integer", MR_INT64, .nullable = true},
                                  {"double", MR_DOUBLE, .nullable = true},
                                  {"text", MR_TEXT, .nullable = true},
                                  {"vector", MR_DOUBLE, LENGTH, .nullable = true}};
static const mr_schema SCHEMA = {FIELDS, COLUMNS, 1};

typedef struct sample {
    uint32_t key;
    bool is_null[COLUMNS];
    int64_t integer;
    double number;
    double vector[LENGTH];
    char text[40];
    size_t text_size;
    struct sample *next; /* with this key */
} sample;

static sample samples[ROWS];
static aggregate_list list;
static char *merged;
static value_pool pool;
static size_t records;

static mr_bytes value_of(const sample *row, size_t column)
{
    const mr_bytes values[] = {{0},
                               mr_bytes_of(&row->integer, sizeof row->integer),
                               mr_bytes_of(&row->number, sizeof row->number),
                               mr_bytes_of(row->text, row->text_size),
                               mr_bytes_of(row->vector, sizeof row->vector)};
    return row->is_null[column] ? mr_no_value() : values[column];
}

static void make_samples(uint64_t seed, uint32_t keys, sample **first_of)
{
    for (sample *row = samples + ROWS; row-- > samples;) {
        *row = (sample){.key = (uint32_t)random_below(&seed, keys),
                        .integer = (int64_t)random_next(&seed) >> (16 + random_below(&seed, 48)),
                        .number = 1e9 + (double)random_below(&seed, 1000) / 1024,
                        .text_size = random_below(&seed, sizeof row->text)};
        for (size_t i = 0; i < COLUMNS; i++) {
            row->is_null[i] = random_below(&seed, 4) == 0;
        }
        for (size_t i = 0; i < row->text_size; i++) {
            row->text[i] = "\0a\xff"[random_below(&seed, 3)];
        }
        for (size_t i = 0; i < LENGTH; i++) {
            row->vector[i] =
                random_below(&seed, 3) == 0 ? NAN : (double)random_below(&seed, 99) - 50;
        }
        row->next = first_of[row->key];
        first_of[row->key] = row;
    }
}

static bool merge_record(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    (void)context;
    records++;
    return aggregate_list_merge(&list, merged + load_partial(key.data, 4) * list.state_size, value,
                                &pool, why);
}

static void add(mr_aggregate function, size_t column)
{
    aggregate_column added = {
        .function = function, .column = column, .skips_nan = column == VECTOR};
    added.input = column != MR_ALL_ROWS ? FIELDS[column] : added.input;
    assert_ok(aggregate_list_add(&list, added, &cause));
}

static void add_batch(hash_table *table, mr_builder *builder, uint32_t split)
{
    encoded_fields keys = {0};
    const mr_batch *batch = mr_builder_take(builder);
    assert_ok(row_encode_keys(&keys, &SCHEMA, batch->columns, batch->rows, &cause));
    assert_ok(hash_table_add_rows(table, &keys, batch, (row_place){split, 0}, &cause));
    encoded_fields_free(&keys);
}

static hash_table *new_table(size_t memory, size_t keys)
{
    merged = calloc(keys, list.state_size);
    hash_table *table =
        hash_table_for_rows(&list, memory, MIB, (record_sink){merge_record, NULL}, &cause);
    assert_ok(merged != NULL && table != NULL);
    return table;
}

static void free_all(hash_table *table, mr_builder *builder)
{
    hash_table_free(table);
    mr_builder_free(builder);
    aggregate_list_free(&list);
    value_pool_clear(&pool);
    free(merged);
}

/* The value lasts until the next call. */
static bool finish(size_t aggregate, size_t key, mr_bytes *value)
{
    static char kept[64];
    const aggregate_column *item = &list.items[aggregate];
    const mr_schema schema = {&item->result, 1, 0};
    mr_builder *builder = mr_builder_new(&schema);
    char *states = merged + key * list.state_size;
    bool ok = item->operations->finish(item, &states, 1, builder, 0, &cause);
    *value = mr_value_at(&item->result, mr_builder_take(builder)->columns, 0);
    value->data = value->data != NULL ? memcpy(kept, value->data, value->size) : NULL;
    mr_builder_free(builder);
    return ok;
}

static long double number_of(const sample *row, size_t column, size_t element)
{
    if (column == MR_ALL_ROWS || row->is_null[column] || column == TEXT) {
        return column == MR_ALL_ROWS || !row->is_null[column] ? 0 : NAN;
    }
    if (column == INTEGER) {
        return (long double)row->integer;
    }
    return column == DOUBLE ? row->number : row->vector[element];
}

/* NaN for null. */
static long double model_number(const aggregate_column *item, const sample *first, size_t element)
{
    long double count = 0, sum = 0, squares = 0, least = NAN, most = NAN;
    for (const sample *row = first; row != NULL; row = row->next) {
        long double number = number_of(row, item->column, element);
        count += !isnan(number);
        sum += isnan(number) ? 0 : number;
        least = fminl(least, number);
        most = fmaxl(most, number);
    }
    for (const sample *row = first; row != NULL; row = row->next) {
        long double step = number_of(row, item->column, element) - sum / count;
        squares += isnan(step) ? 0 : step * step;
    }
    const long double results[] = {[MR_SUM] = sum,
                                   [MR_MIN] = least,
                                   [MR_MAX] = most,
                                   [MR_COUNT] = count,
                                   [MR_MEAN] = sum / count,
                                   [MR_VARIANCE] = squares / (count - 1),
                                   [MR_STDDEV] = sqrtl(squares / (count - 1)),
                                   [MR_POPULATION_VARIANCE] = squares / count,
                                   [MR_POPULATION_STDDEV] = sqrtl(squares / count)};
    return count > 0 || item->function == MR_COUNT ? results[item->function] : NAN;
}

static mr_bytes model_value(const aggregate_column *item, const sample *first)
{
    mr_bytes best = first != NULL ? value_of(first, item->column) : mr_no_value();
    for (const sample *row = first; row != NULL && item->function != MR_FIRST; row = row->next) {
        mr_bytes value = value_of(row, item->column);
        int sign = mr_compare(value, best) * (item->function == MR_MIN ? -1 : 1);
        if (item->function == MR_LAST || (value.data != NULL && (best.data == NULL || sign > 0))) {
            best = value;
        }
    }
    return best;
}

static void assert_as_modelled(size_t aggregate, size_t key, const sample *first)
{
    const aggregate_column *item = &list.items[aggregate];
    mr_bytes found;
    assert_quietly(finish(aggregate, key, &found));
    if (item->operations->keeps_value) {
        mr_bytes wanted = model_value(item, first);
        assert_quietly((found.data == NULL) == (wanted.data == NULL));
        assert_quietly(found.data == NULL || mr_equal(found, wanted));
        return;
    }
    for (size_t i = 0; i < item->length; i++) {
        long double wanted = model_number(item, first, i);
        if (found.data == NULL) {
            assert_quietly(isnan(wanted) && !item->skips_nan);
            continue;
        }
        mr_bytes element = mr_bytes_of(found.data + 8 * i, 8);
        if (item->result.type == MR_INT64) {
            assert_quietly((long double)mr_as_int(element) == wanted);
        } else if (isnan(wanted)) {
            assert_quietly(item->skips_nan && isnan(mr_as_double(element)));
        } else {
            assert_quietly(fabsl(mr_as_double(element) - wanted) <= 1e-12 * fabsl(wanted));
        }
    }
}

START_TEST(states_give_what_a_plain_computation_gives)
{
    static sample *first_of[4 * ROWS];
    const uint32_t keys = (const uint32_t[]){1, 50, 3000, 4 * ROWS}[_i % 4];
    const size_t memory = _i < 4 ? 64 * MIB : 512 * KIB;
    make_samples((uint64_t)_i, keys, first_of);
    add(MR_COUNT, MR_ALL_ROWS);
    for (size_t column = INTEGER; column < COLUMNS; column++) {
        for (mr_aggregate function = MR_SUM; function <= MR_LAST; function++) {
            if (column != TEXT || (function >= MR_MIN && function <= MR_COUNT) ||
                function >= MR_FIRST) {
                add(function, column);
            }
        }
    }
    hash_table *table = new_table(memory, keys);
    mr_builder *builder = mr_builder_new(&SCHEMA);
    for (uint32_t turn = 0; turn < SPLITS; turn++) {
        uint32_t split = turn * 7 % SPLITS;
        for (size_t i = 0; i < SPLIT_ROWS; i++) {
            const sample *row = &samples[(size_t)split * SPLIT_ROWS + i];
            char key[2048] = {0};
            memcpy(key, &row->key, sizeof row->key);
            mr_builder_add(builder, KEY,
                           mr_bytes_of(key, row->key % 9 == 8 ? sizeof key : 4 + row->key % 30));
            for (size_t column = INTEGER; column < COLUMNS; column++) {
                mr_builder_add(builder, column, value_of(row, column));
            }
        }
        add_batch(table, builder, split);
        assert_ok((turn % 11 != 10 || hash_table_drain(table, &cause)));
    }
    assert_ok(hash_table_drain(table, &cause));
    ck_assert_uint_le(records, _i < 4 ? 3 * keys : ROWS);
    for (size_t key = 0; key < min_u64(keys, 2000); key++) {
        for (size_t aggregate = 0; aggregate < list.count; aggregate++) {
            assert_as_modelled(aggregate, key, first_of[key]);
        }
    }
    free_all(table, builder);
}
END_TEST

/* Gives key 0 these numbers, each in a record of its own if `apart`. */
static bool aggregate_numbers(mr_aggregate function, size_t column, const void *numbers,
                              size_t count, bool apart, mr_bytes *result)
{
    add(function, column);
    hash_table *table = new_table(MIB, 1);
    mr_builder *builder = mr_builder_new(&SCHEMA);
    for (size_t i = 0; i < count; i++) {
        mr_builder_add(builder, KEY, mr_bytes_of("\0\0\0", 4));
        for (size_t other = INTEGER; other < COLUMNS; other++) {
            mr_builder_add(builder, other,
                           other == column ? mr_bytes_of((const char *)numbers + 8 * i, 8)
                                           : mr_no_value());
        }
        add_batch(table, builder, 0);
        assert_ok((!apart && i + 1 < count) || hash_table_drain(table, &cause));
    }
    bool ok = finish(0, 0, result);
    free_all(table, builder);
    return ok;
}

static double aggregate_doubles(mr_aggregate function, const double *numbers, size_t count,
                                bool apart)
{
    mr_bytes result;
    assert_ok(aggregate_numbers(function, DOUBLE, numbers, count, apart, &result));
    return mr_as_double(result);
}

START_TEST(an_integer_sum_fails_only_if_its_total_does_not_fit)
{
    const int64_t numbers[] = {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MIN, INT64_MIN, -4};
    mr_bytes result;
    assert_ok(aggregate_numbers(MR_SUM, INTEGER, numbers, 6, _i, &result));
    ck_assert_int_eq(mr_as_int(result), INT64_MAX - 6);
    assert_fails(aggregate_numbers(MR_SUM, INTEGER, numbers, 3, _i, &result), "does not fit");
    assert_fails(aggregate_numbers(MR_SUM, INTEGER, numbers + 4, 2, _i, &result), "does not fit");
    assert_ok(aggregate_numbers(MR_MEAN, INTEGER, numbers, 3, _i, &result));
    ck_assert_double_eq(mr_as_double(result), 0x1p63);
}
END_TEST

START_TEST(doubles_keep_their_small_parts_and_special_values)
{
    ck_assert_double_eq(aggregate_doubles(MR_SUM, (double[]){1, 1e100, 1, -1e100}, 4, _i), 2);
    ck_assert_double_eq(aggregate_doubles(MR_SUM, (double[]){1, INFINITY, 1}, 3, _i), INFINITY);
    ck_assert_double_nan(aggregate_doubles(MR_MEAN, (double[]){INFINITY, -INFINITY}, 2, _i));
    ck_assert_double_nan(aggregate_doubles(MR_VARIANCE, (double[]){1, INFINITY}, 2, _i));
    const double mixed[] = {-NAN, INFINITY, -2, -3, NAN};
    ck_assert_double_eq(aggregate_doubles(MR_MIN, mixed, 5, _i), -3);
    ck_assert_double_nan(aggregate_doubles(MR_MAX, mixed, 3, _i));
    ck_assert(signbit(aggregate_doubles(MR_MIN, (double[]){0.0, -0.0, 0.0}, 3, _i)));
}
END_TEST

START_TEST(a_record_of_one_row_is_small_and_a_cut_one_is_refused)
{
    add(MR_COUNT, MR_ALL_ROWS);
    for (mr_aggregate function = MR_SUM; function <= MR_LAST; function++) {
        add(function, INTEGER);
    }
    char *states = calloc(2, list.state_size);
    mr_column columns[] = {[INTEGER] = {.data = &(int64_t){7}}};
    buffer packed = {0};
    assert_ok(
        aggregate_list_update(&list, (state_update){&states, 1, .pool = &pool}, columns, &cause) &&
        aggregate_list_pack(&list, states, &packed, &cause));
    ck_assert_uint_lt(packed.size, 8 * list.count);
    for (size_t size = 0; size < packed.size; size++) {
        assert_fails(aggregate_list_merge(&list, states + list.state_size,
                                          mr_bytes_of(packed.data, size), &pool, &cause),
                     "malformed");
    }
    buffer_free(&packed);
    free(states);
    aggregate_list_free(&list);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, states_give_what_a_plain_computation_gives, 0, 8);
    tcase_add_loop_test(tests, an_integer_sum_fails_only_if_its_total_does_not_fit, 0, 2);
    tcase_add_loop_test(tests, doubles_keep_their_small_parts_and_special_values, 0, 2);
    tcase_add_test(tests, a_record_of_one_row_is_small_and_a_cut_one_is_refused);
}
