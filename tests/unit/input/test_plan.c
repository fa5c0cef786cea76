#include "reading.h"

static void assert_split(const reading *run, uint32_t split, const char *text, uint64_t weight,
                         bool continues)
{
    buffer encoded = {0};
    char description[100];
    split_plan_encode(run->plan, split, &encoded);
    split_describe(buffer_bytes(&encoded), description, sizeof description);
    ck_assert_str_eq(description, text);
    ck_assert_uint_eq(split_plan_weight(run->plan, split), weight);
    ck_assert_int_eq(split_plan_continues_file(run->plan, split), continues);
    buffer_free(&encoded);
}

START_TEST(small_files_are_packed_and_large_ones_cut)
{
    shell("mkdir d && cd d && echo a >a && : >b && echo c >c && seq 6 >d && echo e >e");
    reading run = reading_of("d");
    assert_read(&run, 8, "a|c|1|2|3|4|5|6|e|");
    ck_assert_uint_eq(split_plan_count(run.plan), 4);
    ck_assert_uint_eq(split_plan_site_count(run.plan), 0);
    assert_split(&run, 0, "d/a and 2 more files", 4, false);
    assert_split(&run, 1, "d/d, bytes 0-8", 8, false);
    assert_split(&run, 2, "d/d, bytes 8-12", 4, true);
    assert_split(&run, 3, "d/e, bytes 0-2", 2, false);
    run.format.one_file_per_split = true;
    assert_ok(plan_splits(&run, MIB));
    ck_assert_uint_eq(split_plan_count(run.plan), 4);
    reading_free(&run);
}
END_TEST

START_TEST(a_plan_takes_no_memory_for_each_split)
{
    write_numbers("in", 1);
    shell("truncate -s 3G in");
    reading run = reading_of("in");
    assert_ok(list_files(&run) && plan_splits(&run, 2));
    ck_assert_uint_eq(split_plan_count(run.plan), 3 * GIB / 2);
    assert_split(&run, 1500000000, "in, bytes 3000000000-3000000002", 2, true);
    assert_refused(plan_splits(&run, 1), "--split-size 1 makes more than");
    reading_free(&run);
}
END_TEST

typedef struct sampling {
    uint64_t tenths[10]; /* how many bytes came from each tenth of the input */
    int blocks_wanted;
} sampling;

enum {
    NUMBERS = 100000
};

static bool take_sample(void *context, const input_block *block)
{
    sampling *seen = context;
    uint64_t number = strtoull(block->bytes.data, NULL, 10);
    ck_assert_uint_eq(block->bytes.size % 16, 0);
    ck_assert_uint_eq(block->position, 16 * number);
    seen->tenths[number * 10 / NUMBERS] += block->bytes.size;
    return --seen->blocks_wanted != 0;
}

static sampling read_first_split(reading *run, uint32_t sample_blocks, int blocks_wanted)
{
    sampling seen = {.blocks_wanted = blocks_wanted};
    buffer split = {0};
    assert_ok(list_files(run) && plan_splits(run, GIB));
    split_plan_encode(run->plan, 0, &split);
    split_reader *reader = split_reader_new(&run->format, &cause);
    split_request request = {.split = buffer_bytes(&split),
                             .sample_blocks = sample_blocks,
                             .take = take_sample,
                             .context = &seen,
                             .notes = {keep_note, run}};
    assert_ok(split_reader_read(reader, &request, &cause));
    split_reader_free(reader);
    buffer_free(&split);
    return seen;
}

START_TEST(samples_are_small_spread_and_placed_as_in_a_full_reading)
{
    write_numbers("in", NUMBERS);
    shell(_i % 2 == 1 ? "gzip in && mv in.gz in" : "true");
    reading run = reading_of("in");
    run.format.record_size = _i < 2 ? 0 : 16;
    sampling seen = read_first_split(&run, 20, -1);
    for (size_t i = 0; i < COUNT_OF(seen.tenths); i++) {
        ck_assert_uint_ge(seen.tenths[i], 4000);
        ck_assert_uint_le(seen.tenths[i], 13000);
    }
    ck_assert_int_eq(read_first_split(&run, 0, 3).blocks_wanted, 0);
    ck_assert_int_eq(read_first_split(&run, 20, 3).blocks_wanted, 0);
    reading_free(&run);
}
END_TEST

START_TEST(samples_are_spread_over_packed_files)
{
    shell("mkdir d && for i in $(seq 10 49); do echo $i >d/$i; done");
    reading run = reading_of("d");
    run.sample_blocks = 4;
    assert_read(&run, MIB, "10|20|30|40|");
    reading_free(&run);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, small_files_are_packed_and_large_ones_cut);
    tcase_add_test(tests, a_plan_takes_no_memory_for_each_split);
    tcase_add_loop_test(tests, samples_are_small_spread_and_placed_as_in_a_full_reading, 0, 4);
    tcase_add_test(tests, samples_are_spread_over_packed_files);
}
