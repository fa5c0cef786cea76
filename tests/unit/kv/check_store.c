/* A Check suite that is built only where the server is. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

#include "apps/kv/dedup_table.h"
#include "apps/kv/keys.h"
#include "apps/kv/store.h"
#include "apps/kv/tree.h"
#include "apps/kv/write_log.h"
#include "base/random.h"

enum {
    LONG_KEY = 600,
    MODEL_KEYS = 3000,
    LARGEST_VALUE = 3000
};

static kv_store *open_store(void)
{
    kv_store *store = store_open("store", STORE_DRAFT, &cause);
    assert_ok(store != NULL);
    return store;
}

static bool holds(kv_store *store, mr_bytes key, mr_bytes expected)
{
    kv_txn *txn = store_begin_read(store);
    mr_bytes value = keys_get(txn, key);
    bool same = txn->error == 0 && (value.data == NULL) == (expected.data == NULL) &&
                mr_equal(value, expected);
    store_end_read(store);
    return same;
}

typedef struct one_write {
    mr_bytes key;
    mr_bytes value; /* no value deletes */
} one_write;

static void apply_write(kv_txn *txn, void *context)
{
    const one_write *write = context;
    if (write->value.data != NULL) {
        keys_set(txn, write->key, write->value);
    } else {
        keys_delete(txn, write->key);
    }
}

static void put(kv_store *store, mr_bytes key, mr_bytes value)
{
    assert_ok(store_write(store, apply_write, &(one_write){key, value}, &cause));
}

static mr_bytes padded(char *room, size_t size, uint64_t number)
{
    memset(room, '.', size);
    memcpy(room, &number, size < sizeof number ? size : sizeof number);
    return mr_bytes_of(room, size);
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* By the birthday bound, some of these keys share their 32 bits of hash. */
static void find_collision(char *first, char *second)
{
    const size_t count = 300000;
    uint64_t *tagged = malloc(count * sizeof *tagged);
    ck_assert_ptr_nonnull(tagged);
    for (uint64_t i = 0; i < count; i++) {
        tagged[i] = (uint64_t)tree_hash(padded(first, LONG_KEY, i)) << 32 | i;
    }
    qsort(tagged, count, sizeof *tagged, compare_numbers);
    size_t at = 1;
    while (at < count - 1 && tagged[at - 1] >> 32 != tagged[at] >> 32) {
        at++;
    }
    ck_assert_uint_eq(tree_hash(padded(first, LONG_KEY, (uint32_t)tagged[at - 1])),
                      tree_hash(padded(second, LONG_KEY, (uint32_t)tagged[at])));
    free(tagged);
}

START_TEST(keys_with_one_hash_stay_apart)
{
    char rooms[2][LONG_KEY];
    find_collision(rooms[0], rooms[1]);
    mr_bytes a = mr_bytes_of(rooms[0], LONG_KEY);
    mr_bytes b = mr_bytes_of(rooms[1], LONG_KEY);
    kv_store *store = open_store();
    /* Small values go to the write log, and large ones to the tree. */
    for (size_t size = 8; size < LARGEST_VALUE; size += 2000) {
        char values[2][LARGEST_VALUE];
        mr_bytes x = padded(values[0], size, 1);
        mr_bytes y = padded(values[1], size, 2);
        put(store, a, x);
        ck_assert(holds(store, b, mr_no_value()));
        put(store, b, y);
        ck_assert(holds(store, a, x) && holds(store, b, y));
        put(store, a, mr_no_value());
        ck_assert(holds(store, a, mr_no_value()) && holds(store, b, y));
        put(store, b, x);
        put(store, a, y);
        put(store, b, mr_no_value());
        ck_assert(holds(store, a, y) && holds(store, b, mr_no_value()));
        put(store, a, mr_no_value());
    }
    store_close(store);
}
END_TEST

/* What the store should hold: a value is made from its stamp, and 0 is none. */
typedef struct model {
    uint64_t stamps[MODEL_KEYS];
    uint64_t seed;
} model;

static mr_bytes model_key(char *room, uint64_t number)
{
    static const size_t sizes[] = {8, 8, 8, 40, 511, 512, LONG_KEY};
    return padded(room, number == 0 ? 0 : sizes[number % 7], number);
}

static mr_bytes model_value(char *room, uint64_t stamp)
{
    return stamp == 0 ? mr_no_value()
                      : padded(room, stamp % 13 == 0 ? LARGEST_VALUE : stamp % 40, stamp);
}

typedef struct round_of_writes {
    const model *before;
    model after;
    int error; /* to end the transaction with */
} round_of_writes;

static void write_at_random(kv_txn *txn, void *context)
{
    round_of_writes *round = context;
    model *next = &round->after;
    *next = *round->before;
    for (int i = 0; i < 2500; i++) {
        char key[LONG_KEY];
        char value[LARGEST_VALUE];
        uint64_t number = random_below(&next->seed, MODEL_KEYS);
        uint64_t stamp = random_below(&next->seed, 5) == 0 ? 0 : random_next(&next->seed);
        next->stamps[number] = stamp;
        apply_write(txn, &(one_write){model_key(key, number), model_value(value, stamp)});
    }
    txn->error = txn->error != 0 ? txn->error : round->error;
}

static void assert_matches(kv_store *store, const model *expected)
{
    uint64_t count = 0;
    for (uint64_t i = 0; i < MODEL_KEYS; i++) {
        char key[LONG_KEY];
        char value[LARGEST_VALUE];
        assert_quietly(holds(store, model_key(key, i), model_value(value, expected->stamps[i])));
        count += expected->stamps[i] != 0;
    }
    ck_assert_uint_eq(keys_count(store_begin_read(store)), count);
    store_end_read(store);
}

START_TEST(it_matches_a_model_through_folds_failures_and_restarts)
{
    model expected = {.seed = 1};
    kv_store *store = open_store();
    for (int i = 1; i <= 45; i++) {
        round_of_writes round = {.before = &expected, .error = i % 6 == 0 ? ENOSPC : 0};
        if (round.error != 0) {
            assert_fails(store_write(store, write_at_random, &round, &cause), "No space");
            expected.seed++;
        } else {
            assert_ok(store_write(store, write_at_random, &round, &cause));
            expected = round.after;
        }
        /* At first the write log overflows, as it does when a fold finds no room. */
        assert_ok(i < 15 || store_fold_if_full(store, &cause));
        if (i % 11 == 0) {
            store_close(store);
            store = open_store();
        }
        assert_matches(store, &expected);
    }
    ck_assert_uint_ge(store_begin_read(store)->write_log->folds, 3);
    store_end_read(store);
    store_close(store);
}
END_TEST

static void set_and_look(kv_txn *txn, void *context)
{
    keys_set(txn, mr_string("key"), mr_string("new"));
    ck_assert(holds(context, mr_string("key"), mr_string("old")));
}

START_TEST(a_read_neither_waits_for_a_write_nor_sees_it_early)
{
    kv_store *store = open_store();
    put(store, mr_string("key"), mr_string("old"));
    assert_ok(store_write(store, set_and_look, store, &cause));
    ck_assert(holds(store, mr_string("key"), mr_string("new")));
    store_close(store);
}
END_TEST

static void exercise_dedup_table(kv_txn *txn, void *context)
{
    (void)context;
    client_id first = dedup_table_issue_id(txn);
    client_id second = dedup_table_issue_id(txn);
    ck_assert_int_eq(dedup_table_admit(txn, mr_string(first.text), 5), DEDUP_TABLE_NEW);
    ck_assert_int_eq(dedup_table_admit(txn, mr_string(first.text), 5), DEDUP_TABLE_REPEATED);
    ck_assert_int_eq(dedup_table_admit(txn, mr_string(first.text), 4), DEDUP_TABLE_STALE);
    ck_assert_int_eq(dedup_table_admit(txn, mr_string(second.text), 5), DEDUP_TABLE_NEW);
    ck_assert_int_eq(dedup_table_admit(txn, mr_string(""), 1), DEDUP_TABLE_UNKNOWN_ID);
    for (int i = 1; i < DEDUP_TABLE_MOST_IDS; i++) {
        dedup_table_issue_id(txn);
    }
    ck_assert_uint_eq(txn_count(txn, TABLE_CLIENTS), DEDUP_TABLE_MOST_IDS);
    ck_assert_int_eq(dedup_table_admit(txn, mr_string(first.text), 5), DEDUP_TABLE_UNKNOWN_ID);
    ck_assert_int_eq(dedup_table_admit(txn, mr_string(first.text), 6), DEDUP_TABLE_UNKNOWN_ID);
    ck_assert_int_eq(dedup_table_admit(txn, mr_string(second.text), 5), DEDUP_TABLE_REPEATED);
}

START_TEST(a_forgotten_client_is_refused_not_taken_for_new)
{
    kv_store *store = open_store();
    assert_ok(store_write(store, exercise_dedup_table, NULL, &cause));
    store_close(store);
}
END_TEST

static void set_format(kv_txn *txn, void *context)
{
    txn_put_number(txn, TABLE_NUMBERS, mr_string("millrace kv format"), *(uint64_t *)context);
}

START_TEST(a_newer_or_foreign_file_is_refused)
{
    const uint64_t formats[] = {STORE_FORMAT + 1, 0};
    const char *const messages[] = {"format is version 2", "another program's"};
    for (int i = 0; i < 2; i++) {
        kv_store *store = open_store();
        assert_ok(store_write(store, set_format, &(uint64_t){formats[i]}, &cause));
        store_close(store);
        assert_fails(store_open("store", STORE_DURABLE, &cause) != NULL, messages[i]);
        ck_assert_int_eq(remove("store"), 0);
    }
    write_file("store", mr_string("some text"));
    assert_fails(store_open("store", STORE_DURABLE, &cause) != NULL, "no key/value store");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, keys_with_one_hash_stay_apart);
    tcase_add_test(tests, it_matches_a_model_through_folds_failures_and_restarts);
    tcase_add_test(tests, a_read_neither_waits_for_a_write_nor_sees_it_early);
    tcase_add_test(tests, a_forgotten_client_is_refused_not_taken_for_new);
    tcase_add_test(tests, a_newer_or_foreign_file_is_refused);
}
