#include "base/shared_file.h"

#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/quantity.h"
#include "support.h"

static char noise[300 * KIB];
static uint64_t state;

static uint64_t draw(uint64_t limit)
{
    state++;
    return hash_bytes(mr_bytes_of(&state, sizeof state), 0) % limit;
}

/* Often on the edge of a page, or of one of the checksum's blocks or stripes. */
static size_t draw_size(void)
{
    static const size_t units[] = {1, 64, 1024, 4096};
    size_t size = draw(20) * units[draw(COUNT_OF(units))];
    return size + (draw(3) == 0 ? draw(3) : 0);
}

static void write_piece(size_t start, size_t size, size_t base, const char *log)
{
    shared_file file = {0};
    file_extent extent = {0};
    checksum *sum = checksum_new(&cause);
    assert_ok(sum != NULL && shared_file_open(&file, "file", log, &cause) &&
              shared_file_divert(&file, sum, 1, start, &cause));
    extent_place(&extent, &file, base + start, size, 4 * KIB << draw(3));
    for (size_t done = 0, step; done < size; done += step) {
        step = min_u64(size - done, 1 + draw_size());
        checksum_add(sum, noise + start + done, step);
        assert_ok(extent_append(&extent, noise + start + done, step, &cause));
    }
    assert_fails(extent_append(&extent, "", 1, &cause), "the parts have changed");
    failure_clear(&cause);
    checksum_piece_end(sum);
    assert_ok(extent_flush(&extent, &cause) && shared_file_close(&file, &cause));
    buffer_free(&extent.held);
    checksum_free(sum);
}

START_TEST(pieces_give_the_bytes_and_the_checksum_of_the_whole)
{
    for (size_t i = 0; i < sizeof noise; i++) {
        noise[i] = (char)draw(256);
    }
    static const char *const names[] = {"a", "b", "c"};
    for (int round = 0; round < 100; round++) {
        size_t base = draw_size();
        size_t size = 0;
        string_list logs = {0};
        assert_ok(file_replace("file", mr_bytes_of(noise, base), false, &cause));
        for (size_t i = draw(COUNT_OF(names)); i < COUNT_OF(names); i++) {
            size_t piece = draw_size();
            write_piece(size, piece, base, names[i]);
            assert_ok(string_list_add(&logs, names[i], &cause));
            size += piece;
        }
        buffer sums = {0};
        buffer stored = {0};
        assert_ok(shared_file_complete("file", &logs, 2, &sums, &cause) &&
                  file_load("file", &stored, &cause));
        uint64_t expected[] = {hash_bytes(mr_string(""), 0),
                               hash_bytes(mr_bytes_of(noise, size), 0)};
        ck_assert(mr_equal(buffer_bytes(&sums), mr_bytes_of(expected, sizeof expected)));
        const char *bytes = buffer_bytes(&stored).data;
        ck_assert_uint_eq(stored.size, base + size);
        ck_assert(memcmp(bytes, noise, base) == 0 && memcmp(bytes + base, noise, size) == 0);
        buffer_free(&sums);
        buffer_free(&stored);
        string_list_free(&logs);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, pieces_give_the_bytes_and_the_checksum_of_the_whole);
}
