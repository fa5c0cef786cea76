#include "reading.h"

enum {
    NUMBERS = 60000
};

static void read_path(mr_task *task, mr_source *source)
{
    (void)task;
    mr_source_deliver(source, mr_string(mr_source_path(source)));
}

static void read_lines(mr_task *task, mr_source *source)
{
    (void)task;
    mr_bytes line;
    if (mr_source_start(source) > 0) {
        mr_source_seek(source, mr_source_start(source) - 1);
        mr_source_read_line(source, &line);
    }
    while (mr_source_tell(source) < mr_source_end(source) && mr_source_read_line(source, &line)) {
        mr_source_deliver(source, line);
    }
}

static void seek_only(mr_task *task, mr_source *source)
{
    (void)task;
    ck_assert(!mr_source_seek(source, 1));
    ck_assert(!mr_source_deliver(source, mr_string("too late")));
}

/* Mixes every call at random, on the output of write_numbers. */
static void read_at_random(mr_task *task, mr_source *source)
{
    (void)task;
    static char data[400000];
    uint64_t seed = 5;
    const uint64_t count = NUMBERS;
    ck_assert_uint_eq(mr_source_size(source), 16 * count);
    uint64_t next = 0;
    for (int i = 0; i < 2000; i++) {
        uint64_t reach = random_below(&seed, 8) == 0 ? sizeof data / 16 : 20;
        uint64_t amount = 1 + random_below(&seed, reach);
        mr_bytes line;
        if (next == count || random_below(&seed, 3) == 0) {
            next = (next + count + amount - reach / 2) % count;
            assert_quietly(mr_source_seek(source, 16 * next));
        } else if (random_below(&seed, 2) == 0) {
            assert_quietly(mr_source_read_line(source, &line) && line.size == 15);
            assert_quietly(strtoull(line.data, NULL, 10) == next++);
        } else {
            size_t got = mr_source_read(source, data, 16 * amount);
            assert_quietly(got == 16 * min_u64(amount, count - next));
            assert_quietly(strtoull(data, NULL, 10) == next);
            next += got / 16;
            assert_quietly(strtoull(data + got - 16, NULL, 10) == next - 1);
        }
        assert_quietly(mr_source_tell(source) == 16 * next);
    }
    mr_source_deliver(source, mr_string("done"));
}

START_TEST(a_reader_of_paths_gets_every_file_once)
{
    shell("mkdir d && : >d/a && seq 99 | gzip >d/b && printf 'Obj\\1' >d/c");
    reading run = reading_of("d");
    run.format.read = read_path;
    assert_read(&run, 1, "d/a|d/b|d/c|");
    assert_read(&run, MIB, "d/a|d/b|d/c|");
    reading_free(&run);
}
END_TEST

START_TEST(shares_tile_a_plain_file_and_a_compressed_one_is_whole)
{
    reading run = reading_of("in");
    run.format.read = read_lines;
    run.format.sharing = MR_BYTE_RANGES;
    assert_records(&run, BYTES("one\r\n\ntwo\nthree"), BYTES("one||two|three|"));
    assert_ok(read_input(&run, 2));
    ck_assert_uint_eq(split_plan_count(run.plan), 8);
    shell("gzip in && mv in.gz in");
    assert_read(&run, 2, "one||two|three|");
    ck_assert_str_eq(text_of(&run.places), "in:0 in:5 in:6 in:10 ");
    shell("truncate -s -2 in");
    assert_refused(read_input(&run, 2), "in is a damaged gzip file");
    run.format.skip_bad_files = true;
    assert_read(&run, 2, "");
    reading_free(&run);
}
END_TEST

START_TEST(reads_lines_and_seeks_mix)
{
    write_numbers("in", NUMBERS);
    reading run = reading_of("in");
    run.format.read = read_at_random;
    assert_read(&run, 1, "done|");
    shell("gzip in && mv in.gz in");
    run.format.read = seek_only;
    assert_refused(read_input(&run, 1), "in is compressed");
    reading_free(&run);
}
END_TEST

START_TEST(lines_and_records_keep_to_the_limit)
{
    reading run = reading_of("in");
    run.format.read = read_lines;
    run.format.size_limit = 2 * MIB;
    shell("printf 'a\\n%2097152s\\r\\nb' '' >in");
    assert_ok(read_input(&run, 1));
    ck_assert_uint_eq(run.records.size, 2 * MIB + 5);
    shell("printf 'a\\n%5242880s\\nb' '' >in");
    assert_refused(read_input(&run, 1), "at byte 2 has 5.0 MiB, and needs --memory 40M");
    run.format.read = read_path;
    run.format.size_limit = 1;
    assert_refused(read_input(&run, 1), "needs --memory");
    reading_free(&run);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_reader_of_paths_gets_every_file_once);
    tcase_add_test(tests, shares_tile_a_plain_file_and_a_compressed_one_is_whole);
    tcase_add_test(tests, reads_lines_and_seeks_mix);
    tcase_add_test(tests, lines_and_records_keep_to_the_limit);
}
