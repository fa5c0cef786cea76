/* Every byte of a long key counts, and none beyond it is read. */
#include "combine/slot.h"

#include <stdlib.h>

#include "base/random.h"
#include "support.h"

START_TEST(long_keys_differ_by_any_one_byte)
{
    uint64_t seed = 1;
    for (size_t size = SHORT_KEY + 1; size <= 3 * KEY_STEP + 1; size++) {
        char *key = malloc(size);
        char *copy = malloc(size);
        ck_assert(key != NULL && copy != NULL);
        for (size_t i = 0; i < size; i++) {
            key[i] = copy[i] = (char)random_below(&seed, 3);
        }
        uint64_t hash = hash_long_key(mr_bytes_of(key, size));
        for (size_t i = 0; i < size; i++) {
            copy[i]++;
            assert_quietly(!long_keys_are_equal(mr_bytes_of(key, size), copy));
            assert_quietly(hash_long_key(mr_bytes_of(copy, size)) != hash);
            copy[i]--;
        }
        assert_quietly(long_keys_are_equal(mr_bytes_of(key, size), copy));
        assert_quietly(hash_long_key(mr_bytes_of(copy, size)) == hash);
        free(key);
        free(copy);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, long_keys_differ_by_any_one_byte);
}
