/* The codec, the hash combiner and the ranges, against simple models. */
#include "samples.h"

#include <stdio.h>

#include "combine/hash_table.h"
#include "shuffle/range_partitioner.h"

START_TEST(records_survive_the_codec_and_no_cut_one_parses)
{
    static const size_t SIZES[] = {0,  1,  2,  3,  4,   7,   8,   9,   16,    17,
                                   32, 33, 64, 65, 126, 127, 128, 129, 16383, 16384};
    static char bytes[16400];
    static char encoded[2 * sizeof bytes];
    for (uint64_t i = 0, seed = 1; i < sizeof bytes; i++) {
        bytes[i] = (char)random_next(&seed);
    }
    for (size_t k = 0; k < COUNT_OF(SIZES); k++) {
        for (size_t v = 0; v <= COUNT_OF(SIZES); v++) {
            record pair = {mr_bytes_of(bytes, SIZES[k]),
                           v < COUNT_OF(SIZES) ? mr_bytes_of(bytes + 5, SIZES[v]) : mr_no_value()};
            const char *end = record_write(encoded, pair);
            record read[] = {record_at(encoded), {{0}, {0}}};
            assert_quietly((size_t)(end - encoded) == record_size(pair));
            assert_quietly(record_parse(encoded, end, &read[1]) == end);
            for (size_t i = 0; i < COUNT_OF(read); i++) {
                assert_quietly(mr_equal(read[i].key, pair.key) &&
                               mr_equal(read[i].value, pair.value));
                assert_quietly((read[i].value.data == NULL) == (pair.value.data == NULL));
            }
            for (const char *cut = encoded; cut < end; cut++) {
                assert_quietly(record_parse(encoded, cut, &read[1]) == NULL);
            }
        }
    }
}
END_TEST

enum {
    MOST_KEYS = 30000
};

/* Key i is i in decimal, then dots; key 0 is empty. */
static mr_bytes numbered_key(uint64_t number, char *key)
{
    size_t digits = number > 0 ? (size_t)sprintf(key, "%u", (unsigned)number) : 0;
    size_t dots = number % 1000 == 7 ? 20000 : number % 23;
    memset(key + digits, '.', dots);
    return mr_bytes_of(key, digits + dots);
}

typedef struct tally {
    mr_aggregate aggregate;
    int64_t totals[MOST_KEYS];
    uint32_t times[MOST_KEYS];
} tally;

static void tally_add(tally *model, uint64_t number, int64_t value)
{
    int64_t *total = &model->totals[number];
    if (model->times[number]++ == 0 || (model->aggregate == MR_MIN && value < *total) ||
        (model->aggregate == MR_MAX && value > *total)) {
        *total = value;
    } else if (model->aggregate == MR_SUM) {
        *total += value;
    }
}

static bool tally_take(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    static char wanted[21000];
    uint64_t number = 0;
    for (size_t i = 0; i < key.size && key.data[i] != '.'; i++) {
        number = number * 10 + (uint64_t)(key.data[i] - '0');
    }
    if (number >= MOST_KEYS || !mr_equal(key, numbered_key(number, wanted))) {
        return fail(why, "a key was changed");
    }
    tally_add(context, number, (int64_t)aggregate_unpack(value));
    return true;
}

START_TEST(packed_numbers_come_back_whole)
{
    for (int bit = 0; bit < 64; bit++) {
        uint64_t power = UINT64_C(1) << bit;
        const uint64_t numbers[] = {power, power - 1, ~power, ~power + 1};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            mr_bytes packed = aggregate_pack((aggregator){MR_SUM, MR_INT64}, &numbers[i]);
            assert_quietly(aggregate_unpack(packed) == numbers[i] &&
                           packed.size <= (size_t)bit / 8 + 2);
            assert_quietly(aggregate_unpack(aggregate_pack((aggregator){MR_SUM, MR_DOUBLE},
                                                           &numbers[i])) == numbers[i]);
        }
    }
}
END_TEST

static bool count_pair(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    (void)key, (void)why;
    uint64_t *pairs_and_sum = context;
    pairs_and_sum[0]++;
    pairs_and_sum[1] += aggregate_unpack(value);
    return true;
}

START_TEST(the_table_grows_only_for_keys_that_will_repeat)
{
    const uint64_t keys = 4000000;
    uint64_t population = _i == 0 ? keys / 8 : 10 * keys;
    uint64_t passed[2] = {0, 0};
    uint64_t seed = 1;
    hash_table *folded = hash_table_new((aggregator){MR_SUM, MR_INT64}, (size_t)4 << 30,
                                        (record_sink){count_pair, passed}, &cause);
    for (uint64_t i = 1; i <= keys; i++) {
        uint64_t key = random_below(&seed, population);
        hash_table_set_progress(folded, (double)i / (double)keys);
        assert_quietly(hash_table_add(folded, mr_bytes_of(&key, sizeof key), 1, &cause));
    }
    ck_assert(_i == 0 ? passed[0] == 0 : passed[0] > keys / 10 * 9);
    assert_ok(hash_table_drain(folded, &cause));
    ck_assert_uint_eq(passed[1], keys);
    hash_table_free(folded);
}
END_TEST

START_TEST(the_table_folds_as_a_plain_array_does)
{
    static tally wanted;
    static tally got;
    static char text[8 * 21000];
    wanted = got = (tally){.aggregate = (mr_aggregate)(MR_SUM + _i % 3)};
    bool roomy = _i / 3 % 2 == 0;
    uint64_t keys = _i / 6 == 0 ? 300 : MOST_KEYS;
    uint64_t seed = (uint64_t)_i;
    hash_table *folded =
        hash_table_new((aggregator){got.aggregate, MR_INT64}, roomy ? 64 * MIB : 256 * KIB,
                       (record_sink){tally_take, &got}, &cause);
    assert_ok(folded != NULL && hash_table_add(folded, mr_string("discarded"), 1, &cause));
    hash_table_discard(folded);
    for (int round = 0; round < 30000; round++) {
        int64_t value = (int64_t)random_below(&seed, 2000) - 1000;
        mr_span spans[8];
        size_t count = 1 + random_below(&seed, COUNT_OF(spans));
        uint32_t end = 0;
        for (size_t i = 0; i < count; i++) {
            uint64_t number = random_below(&seed, keys);
            spans[i] = (mr_span){end, end + (uint32_t)numbered_key(number, text + end).size};
            end = spans[i].end;
            tally_add(&wanted, number, value);
        }
        mr_bytes all = mr_bytes_of(text, end);
        assert_quietly(
            count == 1 ? hash_table_add(folded, all, (uint64_t)value, &cause)
                       : hash_table_add_spans(folded, all, spans, count, (uint64_t)value, &cause));
    }
    assert_ok(hash_table_drain(folded, &cause));
    for (size_t i = 0; i < keys; i++) {
        assert_quietly(got.totals[i] == wanted.totals[i] &&
                       (got.times[i] > 0) == (wanted.times[i] > 0));
        assert_quietly(!roomy || got.times[i] <= 1);
    }
    assert_fails(hash_table_add_spans(folded, mr_string("abc"), &(mr_span){2, 4}, 1, 1, &cause),
                 "outside");
    hash_table_free(folded);
}
END_TEST

START_TEST(ranges_keep_the_order_and_share_the_keys_evenly)
{
    enum {
        COUNT = 600,
        PARTITIONS = 6
    };
    samples made = make_samples((key_shape)(_i / 2), COUNT, 3, false);
    bool part_equal_keys = _i % 2 == 0;
    key_order order = order_of(made.shape);
    buffer sample = {0};
    buffer boundaries = {0};
    for (uint32_t i = 0; i < COUNT; i++) {
        range_partitioner_put_key(&sample, made.items[i].key, (input_place){i / 50, i % 50});
    }
    assert_ok(range_partitioner_choose(&order, buffer_bytes(&sample), PARTITIONS, SIZE_MAX,
                                       &boundaries, &cause));
    range_partitioner *map =
        range_partitioner_new(&order, buffer_bytes(&boundaries), part_equal_keys, &cause);
    assert_ok(map != NULL);
    uint32_t found[COUNT];
    uint32_t sizes[PARTITIONS] = {0};
    for (uint32_t i = 0; i < COUNT; i++) {
        found[i] = range_partitioner_find(map, made.items[i].key, (input_place){i / 50, i % 50});
        assert_quietly(found[i] < PARTITIONS);
        assert_quietly(++sizes[found[i]] <= COUNT / PARTITIONS || !part_equal_keys);
        for (uint32_t j = 0; j < i; j++) {
            int sign = model_compare(made.shape, made.items[j].key, made.items[i].key);
            assert_quietly(sign > 0 ? found[j] >= found[i] : found[j] <= found[i]);
            assert_quietly(sign != 0 || part_equal_keys || found[j] == found[i]);
        }
    }
    assert_fails(range_partitioner_new(&order, mr_bytes_of(boundaries.data, boundaries.size - 1),
                                       false, &cause) != NULL,
                 "malformed");
    range_partitioner_free(map);
    buffer_free(&sample);
    buffer_free(&boundaries);
    samples_free(&made);
}
END_TEST

START_TEST(boundaries_keep_only_what_tells_keys_apart_and_fit_their_memory)
{
    key_order order = {.type = MR_BYTES};
    buffer sample = {0};
    char key[1000];
    memset(key, 'x', sizeof key);
    for (uint32_t i = 0; i < 100; i++) {
        key[2] = (char)i;
        range_partitioner_put_key(&sample, mr_bytes_of(key, sizeof key), (input_place){0, i});
    }
    buffer boundaries = {0};
    assert_ok(
        range_partitioner_choose(&order, buffer_bytes(&sample), 2, SIZE_MAX, &boundaries, &cause));
    cursor in = cursor_over(buffer_bytes(&boundaries));
    ck_assert(mr_equal(cursor_bytes(&in), mr_string("xx2"))); /* '2' is 50 */

    assert_ok(
        range_partitioner_choose(&order, buffer_bytes(&sample), 100000, 500, &boundaries, &cause));
    range_partitioner *map =
        range_partitioner_new(&order, buffer_bytes(&boundaries), false, &cause);
    assert_ok(map != NULL);
    uint32_t count = range_partitioner_find(map, mr_string("z"), (input_place){0});
    ck_assert_uint_ge(count, 5);
    ck_assert_uint_le(boundaries.size + (size_t)count * RANGE_BYTES_PER_KEY, 500);
    range_partitioner_free(map);
    buffer_free(&boundaries);
    buffer_free(&sample);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, packed_numbers_come_back_whole);
    tcase_add_loop_test(tests, the_table_grows_only_for_keys_that_will_repeat, 0, 2);
    tcase_add_test(tests, records_survive_the_codec_and_no_cut_one_parses);
    tcase_add_loop_test(tests, the_table_folds_as_a_plain_array_does, 0, 12);
    tcase_add_test(tests, boundaries_keep_only_what_tells_keys_apart_and_fit_their_memory);
    tcase_add_loop_test(tests, ranges_keep_the_order_and_share_the_keys_evenly, 0, 2 * SHAPE_COUNT);
}
