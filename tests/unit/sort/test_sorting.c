/* The sorter, runs and merges, against a model of the order. */
#include "record/samples.h"

#include "sort/sorted.h"

static void sort_records(sorter *sort, const key_order *order, const samples *made, size_t first,
                         size_t end)
{
    const char *base = buffer_bytes(&made->encoded).data;
    const char *from =
        first > 0 ? made->items[first - 1].value.data + made->items[first - 1].value.size : base;
    const char *to =
        end > first ? made->items[end - 1].value.data + made->items[end - 1].value.size : from;
    assert_quietly(sorter_begin(sort, order, base, end - first, &cause) &&
                   sorter_add(sort, mr_bytes_of(from, (size_t)(to - from)), &cause));
    sorter_sort(sort);
}

START_TEST(the_sorter_is_stable_and_marks_repeated_keys)
{
    static const size_t COUNTS[] = {0, 1, 2, 7, 24, 25, 26, 100, 1000, 70000, 50};
    key_order order = order_of((key_shape)_i);
    sorter sort = {0};
    for (size_t i = 0; i < COUNT_OF(COUNTS); i++) {
        samples made = make_samples((key_shape)_i, COUNTS[i], i, false);
        sort_records(&sort, &order, &made, 0, made.count);
        ck_assert_uint_eq(sort.count, made.count);
        int64_t previous = -1;
        for (const sort_entry *entry = sort.entries; entry < sort.entries + sort.count; entry++) {
            assert_quietly(assert_follows(&made, &previous, record_at(sort.base + entry->offset)) ==
                           entry->repeats_key);
        }
        samples_free(&made);
    }
    sorter_release(&sort);
}
END_TEST

/* Some of the runs are empty. */
static void write_runs(const samples *made, scratch *file, run *runs, size_t count)
{
    key_order order = order_of(made->shape);
    sorter sort = {0};
    run_writer writer = {.file = file};
    for (size_t i = 0, first = 0; i < count; i++) {
        size_t end = i % 7 == 3 ? first : (i + 1) * made->count / count;
        sort_records(&sort, &order, made, first, end);
        sorted_records records = sorted_from_sorter(&sort);
        for (record pair; sorted_next(&records, &pair, &cause);) {
            assert_quietly(run_writer_add(&writer, pair, &cause));
        }
        assert_ok(run_writer_end(&writer, &runs[i], &cause));
        first = end;
    }
    run_writer_free(&writer);
    sorter_release(&sort);
}

static size_t count_merged(const samples *made, scratch *file, run *runs, size_t count,
                           size_t memory)
{
    key_order order = order_of(made->shape);
    merge *merging = merge_open(file, runs, count, &order, memory, &cause);
    size_t merged = 0;
    int64_t previous = -1;
    for (record pair; merging != NULL && merge_next(merging, &pair, &cause); merged++) {
        assert_follows(made, &previous, pair);
    }
    merge_close(merging);
    return merged;
}

START_TEST(merging_is_stable_in_any_number_of_passes)
{
    static const size_t MEMORIES[] = {1, 400 * KIB, 64 * MIB};
    samples made = make_samples((key_shape)_i, 6000, 9, true);
    for (size_t i = 0; i < COUNT_OF(MEMORIES); i++) {
        scratch file = scratch_in(".");
        run runs[21];
        write_runs(&made, &file, runs, COUNT_OF(runs));
        uint64_t written = file.size;
        ck_assert_uint_eq(count_merged(&made, &file, runs, COUNT_OF(runs), MEMORIES[i]),
                          made.count);
        assert_ok(!failure_is_set(&cause));
        ck_assert(i != 0 || file.size > 3 * written);
        ck_assert(i != 2 || file.size == written);
        scratch_close(&file);
    }
    samples_free(&made);
}
END_TEST

START_TEST(a_flipped_bit_in_a_run_is_noticed)
{
    samples made = make_samples(ANY_BYTES, 5, 1, false);
    scratch file = scratch_in(".");
    run runs[2];
    write_runs(&made, &file, runs, COUNT_OF(runs));
    for (uint64_t offset = 0; offset < file.size; offset++) {
        char byte;
        assert_ok(scratch_read_at(&file, &byte, 1, offset, &cause));
        char flipped = (char)(byte ^ 1 << offset % 8);
        assert_ok(scratch_write_at(&file, &flipped, 1, offset, &cause));
        assert_fails(count_merged(&made, &file, runs, COUNT_OF(runs), MIB) == made.count,
                     "damaged");
        assert_ok(scratch_write_at(&file, &byte, 1, offset, &cause));
    }
    scratch_close(&file);
    samples_free(&made);
}
END_TEST

START_TEST(appends_of_any_size_come_back_in_order)
{
    static char written[6 * MIB];
    static char read[sizeof written];
    static const size_t SIZES[] = {0, 1, 256 * KIB - 1, 256 * KIB, 77, 900 * KIB, 512 * KIB};
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof written; i++) {
        written[i] = (char)random_next(&seed);
    }
    scratch file = scratch_in(".");
    for (size_t i = 0; i < 3 * COUNT_OF(SIZES); i++) {
        assert_ok(scratch_append(&file, written + file.size, SIZES[i % COUNT_OF(SIZES)], &cause));
        assert_ok(i % 5 != 4 || scratch_flush(&file, &cause));
    }
    assert_ok(scratch_flush(&file, &cause) && scratch_read_at(&file, read, file.size, 0, &cause));
    ck_assert(file.size > 5 * MIB && memcmp(read, written, file.size) == 0);
    scratch_close(&file);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_sorter_is_stable_and_marks_repeated_keys, 0, SHAPE_COUNT);
    tcase_add_loop_test(tests, merging_is_stable_in_any_number_of_passes, 0, SHAPE_COUNT);
    tcase_add_test(tests, appends_of_any_size_come_back_in_order);
    tcase_add_test(tests, a_flipped_bit_in_a_run_is_noticed);
}
