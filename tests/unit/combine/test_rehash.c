/* Growing a table in place must leave every key where a probe from its home finds it. */
#include "support.h"

#include "base/random.h"
#include "combine/rehash.h"

enum {
    MOST_SLOTS = 4096,
    TRIALS = 3000
};

static bool is_found(const slot *slots, size_t capacity, const slot *item)
{
    size_t place = slot_hash(item) >> shift_for(capacity);
    while (slots[place].tail != 0 && !slots_match(&slots[place], item)) {
        place = (place + 1) % capacity;
    }
    return slots_match(&slots[place], item) && slots[place].value == item->value;
}

/* Some tables are nearly full, so that chains wrap round the end. */
START_TEST(every_key_is_found_once_after_growing_in_place)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        size_t before = (size_t)4 << random_below(&seed, 9);
        size_t after = before << (1 + random_below(&seed, 2));
        size_t count = random_below(&seed, before);
        slot items[MOST_SLOTS];
        slot slots[MOST_SLOTS] = {0};
        for (size_t i = 0; i < count; i++) {
            uint64_t key = random_next(&seed);
            items[i] = slot_of(mr_bytes_of(&key, sizeof key), i);
        }
        rehash_into(slots, before, items, count);
        assert_quietly(rehash_in_place(slots, after, before, &cause));
        size_t taken = 0;
        for (size_t i = 0; i < after; i++) {
            taken += slots[i].tail != 0;
            assert_quietly(i >= count || is_found(slots, after, &items[i]));
        }
        assert_quietly(taken == count);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, every_key_is_found_once_after_growing_in_place);
}
