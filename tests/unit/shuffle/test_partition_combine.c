/* Folding a partition by hash before it is sorted, against a plain array of totals. */
#include "support.h"

#include <stdio.h>

#include "base/quantity.h"
#include "base/random.h"
#include "shuffle/map_buffer.h"
#include "shuffle/partition_sort.h"

enum {
    RECORDS = 150000
};

static const aggregator SUMS = {MR_SUM, MR_INT64};
static int64_t totals[RECORDS];

/* In the order of their numbers, and some of them long. */
static mr_bytes numbered_key(size_t number, char *key)
{
    return mr_bytes_of(
        key, (size_t)sprintf(key, "%06zu%.*s", number, (int)(number % 20), "...................."));
}

static void fill_receive_buffer(receive_buffer *box, size_t keys)
{
    map_output *output = map_output_new(1, 64 * MIB, ".", &cause);
    map_buffer stage;
    assert_ok(output != NULL && map_buffer_init(&stage, output, 1, MIB, &cause) &&
              map_output_name_segment(output, 0, &stage.segment, &cause));
    uint64_t seed = keys;
    for (size_t i = 0; i < RECORDS; i++) {
        char key[32];
        uint64_t value = (uint64_t)((int64_t)random_next(&seed) >> (20 + i % 44));
        totals[i % keys] += (int64_t)value;
        record pair = {numbered_key(i % keys, key), aggregate_pack(SUMS, &value)};
        assert_quietly(map_buffer_add(&stage, 0, pair, &cause));
    }
    uint64_t size = 0;
    assert_ok(map_buffer_flush(&stage, &cause) && map_output_measure(output, 0, &size, &cause) &&
              receive_buffer_prepare(box, size, &cause) &&
              map_output_read(output, &(map_output_cursor){0}, box->memory.data, size, &cause));
    map_buffer_release(&stage);
    map_output_free(output);
}

/* Checks order and totals. Returns how many records the sort was left with. */
static size_t sort_partition(partition_sort *sort, size_t keys, size_t memory)
{
    receive_buffer box = receive_buffer_make(16 * MIB, ".");
    fill_receive_buffer(&box, keys);
    sorted_records records;
    assert_ok(
        partition_sort_begin(sort, &box, &(key_order){.type = MR_BYTES}, memory, &records, &cause));
    size_t count = 0;
    size_t number = 0;
    for (record pair; sorted_next(&records, &pair, &cause); count++) {
        char key[32];
        number += !mr_equal(pair.key, numbered_key(number, key));
        assert_quietly(number < keys && mr_equal(pair.key, numbered_key(number, key)));
        totals[number] -= (int64_t)aggregate_unpack(pair.value);
    }
    for (size_t i = 0; i < keys; i++) {
        assert_quietly(totals[i] == 0);
    }
    partition_sort_end(sort);
    receive_buffer_release(&box);
    return count;
}

START_TEST(repeated_keys_are_folded_until_that_gains_little)
{
    partition_sort sort = {.combine.how = SUMS};
    ck_assert_uint_eq(sort_partition(&sort, 1000, 256 * MIB), 1000);
    ck_assert_uint_eq(sort_partition(&sort, RECORDS / 3, 256 * MIB), RECORDS / 3);
    ck_assert_uint_eq(sort_partition(&sort, RECORDS - 5, 256 * MIB), RECORDS - 5);
    ck_assert_uint_eq(sort_partition(&sort, 1000, 256 * MIB), RECORDS);
    partition_sort_release(&sort);
}
END_TEST

START_TEST(nothing_is_folded_without_room_or_without_an_aggregate)
{
    partition_sort sort = {.combine.how = _i == 0 ? SUMS : (aggregator){0}};
    ck_assert_uint_eq(sort_partition(&sort, 1000, _i == 0 ? 8 * MIB : 256 * MIB), RECORDS);
    partition_sort_release(&sort);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, repeated_keys_are_folded_until_that_gains_little);
    tcase_add_loop_test(tests, nothing_is_folded_without_room_or_without_an_aggregate, 0, 2);
}
