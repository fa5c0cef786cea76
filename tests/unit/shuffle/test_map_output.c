/* Records on their way from the map buffer, through the store and a receive buffer, into key order.
 */
#include "record/samples.h"

#include "shuffle/map_buffer.h"
#include "shuffle/partition_sort.h"

enum {
    SPLITS = 12
};

static uint32_t split_of(const samples *made, size_t number)
{
    return (uint32_t)(number * SPLITS / max_u64(made->count, 1));
}

static bool is_dropped(uint32_t split)
{
    return split % 4 == 1;
}

/* Each split is a segment. They are mapped out of order, and dropped both early and late. */
static map_output *fill_store(const samples *made, uint32_t partitions, size_t memory)
{
    map_output *output = map_output_new(partitions, memory, ".", &cause);
    map_buffer stage;
    assert_ok(output != NULL && map_buffer_init(&stage, output, partitions, 256 * KIB, &cause));
    for (uint32_t turn = 0; turn < SPLITS; turn++) {
        stage.split = turn * 5 % SPLITS;
        assert_ok(map_output_name_segment(output, 100 + stage.split, &stage.segment, &cause));
        for (size_t i = 0; i < made->count; i++) {
            assert_quietly(
                split_of(made, i) != stage.split ||
                map_buffer_add(&stage, (uint32_t)(i % partitions), made->items[i], &cause));
        }
        assert_ok(map_buffer_flush(&stage, &cause));
        if (stage.split == 1) {
            map_output_drop_segment(output, 101);
        }
    }
    map_buffer_release(&stage);
    return output;
}

static void drop_the_rest(map_output *output)
{
    for (uint32_t split = 0; split < SPLITS; split++) {
        if (is_dropped(split)) {
            map_output_drop_segment(output, 100 + split);
        }
    }
}

static bool fill_receive_buffer(const map_output *output, uint32_t partition, receive_buffer *box)
{
    char round[4099];
    uint64_t size = 0;
    map_output_cursor place = {.partition = partition};
    bool ok = map_output_measure(output, partition, &size, &cause) &&
              receive_buffer_prepare(box, size, &cause);
    for (uint64_t done = 0; ok && done < size; done += sizeof round) {
        size_t step = min_u64(sizeof round, size - done);
        ok = map_output_read(output, &place, box->on_disk ? round : box->memory.data + done, step,
                             &cause) &&
             (!box->on_disk || scratch_write_at(&box->file, round, step, done, &cause));
    }
    return ok;
}

/* Either all the wanted records come out in order, or this fails with a cause. */
static bool deliver(const samples *made, const map_output *output, uint32_t partitions,
                    size_t memory)
{
    key_order order = order_of(made->shape);
    receive_buffer box = receive_buffer_make(memory, ".");
    partition_sort sort = {0};
    size_t missing = 0;
    for (size_t i = 0; i < made->count; i++) {
        missing += !is_dropped(split_of(made, i));
    }
    for (uint32_t partition = 0;
         partition < partitions && fill_receive_buffer(output, partition, &box) &&
         !failure_is_set(&cause);
         partition++) {
        sorted_records records;
        bool ok = partition_sort_begin(&sort, &box, &order, memory, &records, &cause);
        int64_t previous = -1;
        for (record pair; ok && sorted_next(&records, &pair, &cause); missing--) {
            assert_follows(made, &previous, pair);
            assert_quietly(previous % partitions == partition &&
                           !is_dropped(split_of(made, (size_t)previous)));
        }
        partition_sort_end(&sort);
        receive_buffer_empty(&box);
    }
    partition_sort_release(&sort);
    receive_buffer_release(&box);
    assert_quietly(missing == 0 || failure_is_set(&cause));
    return !failure_is_set(&cause);
}

START_TEST(partitions_come_out_in_key_and_input_order_less_dropped_segments)
{
    static const uint32_t PARTITIONS[] = {1, 3, 50};
    static const size_t MEMORIES[] = {40 * KIB, 600 * KIB, 64 * MIB};
    samples made = make_samples((key_shape)_i, 20000, 4, true);
    uint32_t partitions = PARTITIONS[_i % 3];
    for (size_t i = 0; i < COUNT_OF(MEMORIES); i++) {
        map_output *output = fill_store(&made, partitions, MEMORIES[i]);
        drop_the_rest(output);
        ck_assert((map_output_spilled_bytes(output) > 0) == (MEMORIES[i] < made.encoded.size));
        for (size_t j = 0; j < COUNT_OF(MEMORIES); j++) {
            assert_ok(deliver(&made, output, partitions, MEMORIES[j]));
        }
        map_output_free(output);
    }
    samples_free(&made);
}
END_TEST

/* Among the flips are those that give a wanted block the number of a dropped segment. */
START_TEST(every_flipped_bit_in_a_spill_is_noticed)
{
    samples made = make_samples(ANY_BYTES, SPLITS, 1, false);
    map_output *output = fill_store(&made, 2, MIB);
    assert_ok(map_output_spill(output, &cause));
    drop_the_rest(output);
    assert_ok(deliver(&made, output, 2, MIB));
    scratch *file = map_output_scratch(output);
    for (uint64_t bit = 0; bit < 3 * file->size; bit++) {
        char byte;
        assert_quietly(scratch_read_at(file, &byte, 1, bit / 3, &cause));
        char flipped = (char)(byte ^ 1 << bit % 3);
        assert_quietly(scratch_write_at(file, &flipped, 1, bit / 3, &cause));
        assert_fails(deliver(&made, output, 2, MIB), "damaged");
        assert_quietly(scratch_write_at(file, &byte, 1, bit / 3, &cause));
    }
    map_output_free(output);
    samples_free(&made);
}
END_TEST

START_TEST(the_store_makes_room_for_huge_records_alone)
{
    bool some_huge = _i == 1;
    samples made = make_samples(ANY_BYTES, 20000, 4, some_huge);
    map_output *output = fill_store(&made, 1, 64 * MIB);
    drop_the_rest(output);
    receive_buffer box = receive_buffer_make(256 * KIB, ".");
    assert_ok(fill_receive_buffer(output, 0, &box) && box.on_disk);
    assert_ok(partition_sort_make_room(&box, output, &cause));
    ck_assert((map_output_spilled_bytes(output) > 0) == some_huge);
    assert_ok(deliver(&made, output, 1, MIB));
    receive_buffer_release(&box);
    map_output_free(output);
    samples_free(&made);
}
END_TEST

/* A checkpoint saves the last segment, though earlier ones that it skipped are still in memory. */
START_TEST(separate_segments_share_no_spill)
{
    samples made = make_samples(ANY_BYTES, 2000, 4, false);
    map_output *output = fill_store(&made, 3, 64 * MIB);
    map_output_separate_segments(output);
    buffer spills = {0};
    assert_ok(map_output_spill(output, &cause) &&
              map_output_list_spills(output, SPLITS - 1, &spills, &cause));
    extent last;
    ck_assert_uint_eq(spills.size, sizeof last);
    memcpy(&last, spills.data, sizeof last);
    ck_assert(last.size < last.offset / 4);
    drop_the_rest(output);
    assert_ok(deliver(&made, output, 3, MIB));
    buffer_free(&spills);
    map_output_free(output);
    samples_free(&made);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, separate_segments_share_no_spill);
    tcase_add_loop_test(tests, the_store_makes_room_for_huge_records_alone, 0, 2);
    tcase_add_loop_test(tests, partitions_come_out_in_key_and_input_order_less_dropped_segments, 0,
                        SHAPE_COUNT);
    tcase_add_test(tests, every_flipped_bit_in_a_spill_is_noticed);
}
