#include "support.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/new_file.h"
#include "base/quantity.h"
#include "base/random.h"

static char noise[3 * MIB];

/* Mostly the end of the file; sometimes a gap, near or far, or a place written before. */
static size_t next_offset(uint64_t *random, size_t size)
{
    size_t distance = random_below(random, UINT64_C(8) << random_below(random, 20));
    switch (random_below(random, 16)) {
    case 0:
        return size + distance;
    case 1:
        return size - min_u64(size, distance);
    default:
        return size;
    }
}

START_TEST(a_file_holds_what_was_written_in_any_order)
{
    uint64_t random = (uint64_t)_i;
    for (size_t i = 0; i < sizeof noise; i++) {
        noise[i] = (char)random_next(&random);
    }
    writeback recent = {0};
    for (size_t wanted = 1; wanted < 8 * MIB; wanted *= 43) {
        buffer model = {0};
        buffer stored = {0};
        new_file file;
        assert_ok(new_file_create(&file, "file", &recent, &cause));
        while (model.size < 2 * wanted) {
            size_t offset = next_offset(&random, model.size);
            size_t size = 1 + random_below(&random, UINT64_C(4) << random_below(&random, 20));
            const char *data = noise + random_below(&random, sizeof noise - size);
            size_t growth = max_u64(model.size, offset + size) - model.size;
            memset(buffer_reserve(&model, growth + 1), 0, growth);
            model.size += growth;
            memcpy(model.data + offset, data, size);
            assert_quietly(new_file_write_at(&file, data, size, offset, &cause));
        }
        assert_ok(new_file_finish(&file, &cause) && file_load("file", &stored, &cause));
        ck_assert(file.size == model.size && mr_equal(buffer_bytes(&stored), buffer_bytes(&model)));
        buffer_free(&model);
        buffer_free(&stored);
    }
    writeback_free(&recent);
}
END_TEST

START_TEST(a_write_that_fails_in_the_background_fails_the_file)
{
    struct rlimit before;
    ck_assert(signal(SIGXFSZ, SIG_IGN) != SIG_ERR && getrlimit(RLIMIT_FSIZE, &before) == 0);
    ck_assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){2 * MIB + 1, before.rlim_max}) == 0);
    writeback recent = {0};
    new_file file;
    assert_ok(new_file_create(&file, "file", &recent, &cause));
    assert_fails(new_file_write_at(&file, noise, sizeof noise, 0, &cause) &&
                     new_file_finish(&file, &cause),
                 "cannot write file: File too large");
    new_file_abandon(&file);
    writeback_free(&recent);
    ck_assert(setrlimit(RLIMIT_FSIZE, &before) == 0 && access("file", F_OK) != 0);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_file_holds_what_was_written_in_any_order, 0, 6);
    tcase_add_test(tests, a_write_that_fails_in_the_background_fails_the_file);
}
