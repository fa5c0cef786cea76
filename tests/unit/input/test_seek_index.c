/* Compressed files that are split must read as the plain file does, offsets included. */
#include "reading.h"

#include "input/codec/compressor.h"
#include "input/list/seek_index.h"

/* As the master does it. */
static bool index_files(reading *run, index_settings settings)
{
    indexer *indexing = indexer_new(run->files, &run->format, settings, &cause);
    split_plan *ranges = indexing != NULL ? indexer_plan(indexing, &cause) : NULL;
    split_reader *reader = split_reader_new(&run->format, &cause);
    bool ok = ranges != NULL && reader != NULL;
    for (uint32_t i = 0; ok && i < split_plan_count(ranges); i++) {
        buffer split = {0};
        buffer answer = {0};
        split_plan_encode(ranges, i, &split);
        ok = split_reader_prescan(reader, (split_request){.split = buffer_bytes(&split)},
                                  PRESCAN_FRAMES, &answer, &cause) &&
             indexer_take(indexing, ranges, i, buffer_bytes(&answer), &cause);
        buffer_free(&split);
        buffer_free(&answer);
    }
    ok = ok && indexer_finish(indexing, &cause);
    split_reader_free(reader);
    split_plan_free(ranges);
    indexer_free(indexing);
    return ok;
}

static bool plan_packed(reading *run, mr_bytes packed, uint64_t split_size, uint64_t memory)
{
    write_file("in", packed);
    return list_files(run) && index_files(run, (index_settings){split_size, 1, memory}) &&
           plan_splits(run, split_size);
}

/* Lines, delimited records or fixed ones, in turn. */
static reading reading_for(int round)
{
    reading run = reading_of("in");
    run.single_records = true;
    run.format.delimiter = mr_string(round % 3 == 1 ? "aa" : "");
    run.format.record_size = round % 3 == 2 ? 10 : 0;
    return run;
}

static buffer random_text(uint64_t *seed, size_t size, uint64_t longest_line)
{
    buffer text = {0};
    while (text.size < size) {
        for (uint64_t left = random_below(seed, random_below(seed, 9) == 0 ? longest_line : 40);
             left > 0; left--) {
            buffer_append(&text, &"aabcdefg \r"[random_below(seed, 10)], 1);
        }
        buffer_append(&text, "\n", 1);
    }
    text.size = size / 10 * 10;
    return text;
}

static void add_frame(buffer *packed, compression kind, mr_bytes text)
{
    compressor packer = {.kind = kind};
    assert_quietly(compressor_pack(&packer, &text, &cause));
    buffer_append(packed, text.data, text.size);
    compressor_free(&packer);
}

/* Some frames are empty. A gzip member whose subfield is renamed does not state its size. */
static buffer pack_randomly(uint64_t *seed, compression kind, mr_bytes text, size_t largest)
{
    buffer packed = {0};
    bool hides_sizes = random_below(seed, 2) == 0;
    for (size_t done = 0, size; done < text.size; done += size) {
        size =
            min_u64(random_below(seed, 8) == 0 ? 0 : random_below(seed, largest), text.size - done);
        size_t start = packed.size;
        add_frame(&packed, kind, mr_bytes_of(text.data + done, size));
        if (kind == COMPRESSION_GZIP && hides_sizes && random_below(seed, 2) == 0) {
            packed.data[start + 12] = 'X';
        } else if (kind == COMPRESSION_ZSTD && random_below(seed, 4) == 0) {
            buffer_append(&packed, "P*M\x18\2\0\0\0xx", 10);
        }
    }
    return packed;
}

static void assert_reads_as(reading *run, mr_bytes text, int round)
{
    reading plain = reading_for(round);
    write_file("in", text);
    assert_ok(read_input(&plain, GIB));
    ck_assert_msg(mr_equal(buffer_bytes(&run->records), buffer_bytes(&plain.records)) &&
                      mr_equal(buffer_bytes(&run->places), buffer_bytes(&plain.places)),
                  "round %d differs", round);
    reading_free(&plain);
}

START_TEST(frames_give_the_records_and_offsets_of_the_plain_file)
{
    uint64_t seed = (uint64_t)_i + 1;
    for (int round = 0; round < 30; round++) {
        buffer text = random_text(&seed, 20000 + random_below(&seed, 20000), 4000);
        buffer packed = pack_randomly(&seed, (compression)(COMPRESSION_GZIP + _i),
                                      buffer_bytes(&text), 100 + random_below(&seed, 2000));
        reading run = reading_for(round);
        assert_ok(plan_packed(&run, buffer_bytes(&packed), 1 + random_below(&seed, 3000), 0) &&
                  read_splits(&run));
        ck_assert_uint_gt(split_plan_count(run.plan), 3);
        assert_reads_as(&run, buffer_bytes(&text), round);
        reading_free(&run);
        buffer_free(&text);
        buffer_free(&packed);
    }
}
END_TEST

/* Whatever is damaged, a split file is refused if the whole one is, and else gives its records. */
START_TEST(damage_is_found_as_in_a_whole_file)
{
    uint64_t seed = (uint64_t)_i + 10;
    int refused = 0;
    for (int round = 0; round < 120; round++) {
        buffer text = random_text(&seed, 12000, 200);
        buffer packed =
            pack_randomly(&seed, (compression)(COMPRESSION_GZIP + _i), buffer_bytes(&text), 300);
        ck_assert(packed.data != NULL && packed.size > 4);
        size_t place = 4 + random_below(&seed, packed.size - 4);
        if (round % 4 == 0) {
            packed.size = place;
        } else {
            packed.data[place] = (char)(packed.data[place] ^ 1 << random_below(&seed, 8));
        }
        reading split = reading_for(0);
        reading whole = reading_for(0);
        bool split_ok = plan_packed(&split, buffer_bytes(&packed), 1000, 0) && read_splits(&split);
        ck_assert(split_ok || cause.status == MR_REFUSED);
        failure_clear(&cause);
        bool whole_ok = read_input(&whole, GIB);
        failure_clear(&cause);
        ck_assert_msg(split_ok == whole_ok && (!whole_ok || mr_equal(buffer_bytes(&split.records),
                                                                     buffer_bytes(&whole.records))),
                      "round %d differs", round);
        refused += !whole_ok;
        reading_free(&split);
        reading_free(&whole);
        buffer_free(&text);
        buffer_free(&packed);
    }
    ck_assert_int_gt(refused, 60);
}
END_TEST

/* Bytes that do not shrink are stored as they are, so frames among them look like the file's. */
START_TEST(frames_within_the_data_are_not_taken_for_the_files)
{
    compression kind = (compression)(COMPRESSION_GZIP + _i);
    uint64_t seed = (uint64_t)_i + 20;
    int wrong_guesses = 0;
    for (int round = 2; round < 90; round += 3) {
        buffer text = {0};
        for (int decoys = 0; text.size < 40000 || text.size % 10 != 0;) {
            buffer_append(&text, &(char){(char)random_below(&seed, 256)}, 1);
            if (text.size > 100 && random_below(&seed, 8000) == 0 && decoys++ < round % 4) {
                add_frame(&text, kind, mr_string("0123456789"));
            }
        }
        buffer packed = pack_randomly(&seed, kind, buffer_bytes(&text), 3000);
        reading run = reading_for(round);
        assert_ok(plan_packed(&run, buffer_bytes(&packed), 1000, 0) && read_splits(&run));
        wrong_guesses += split_plan_count(run.plan) == 1;
        assert_reads_as(&run, buffer_bytes(&text), round);
        reading_free(&run);
        buffer_free(&text);
        buffer_free(&packed);
    }
    ck_assert(wrong_guesses < 30);
}
END_TEST

/* Two readers take turns at random, and a split comes with its chunk or without. */
static bool read_stream(reading *run, uint64_t *seed)
{
    split_reader *readers[3];
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        readers[i] = split_reader_new(&run->format, &cause);
    }
    bool ok = true;
    for (uint32_t i = 0; ok && i < split_plan_count(run->plan); i++) {
        buffer split = {0};
        split_plan_encode(run->plan, i, &split);
        ok = random_below(seed, 4) == 0 || split_reader_add_chunk(readers[2], &split, NULL, &cause);
        run->least_position = 0;
        split_request request = {.split = buffer_bytes(&split),
                                 .single_records = true,
                                 .take = keep_block,
                                 .context = run};
        ok = ok && split_reader_read(readers[random_below(seed, 2)], &request, &cause);
        buffer_free(&split);
    }
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        split_reader_free(readers[i]);
    }
    return ok;
}

/* The first says its size, the second does not, and the third says far too little. */
START_TEST(a_stream_gives_the_records_and_offsets_of_the_plain_file)
{
    static const char *const PACK[] = {
        "gzip -1 <plain >packed", "zstd -1 <plain >packed",
        "(head -c 500000 plain | gzip -1; tail -c +500001 plain | gzip -1) >packed"};
    uint64_t seed = (uint64_t)_i + 30;
    for (int round = 0; round < 3; round++) {
        buffer text = random_text(&seed, 1500000, round == _i ? 600000 : 2000);
        buffer packed = {0};
        write_file("plain", buffer_bytes(&text));
        shell(PACK[_i]);
        assert_ok(file_load("packed", &packed, &cause));
        reading run = reading_for(round);
        assert_ok(
            plan_packed(&run, buffer_bytes(&packed), 256 * KIB + random_below(&seed, 20000), GIB) &&
            read_stream(&run, &seed));
        ck_assert(split_plan_has_stream(run.plan) && split_plan_count(run.plan) >= 4);
        assert_reads_as(&run, buffer_bytes(&text), round);
        reading_free(&run);
        buffer_free(&text);
        buffer_free(&packed);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, frames_give_the_records_and_offsets_of_the_plain_file, 0, 2);
    tcase_add_loop_test(tests, damage_is_found_as_in_a_whole_file, 0, 2);
    tcase_add_loop_test(tests, frames_within_the_data_are_not_taken_for_the_files, 0, 2);
    tcase_add_loop_test(tests, a_stream_gives_the_records_and_offsets_of_the_plain_file, 0, 3);
}
