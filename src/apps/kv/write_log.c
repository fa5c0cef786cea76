#include "apps/kv/write_log.h"

#include <arpa/inet.h>

#include "apps/kv/pair.h"
#include "apps/kv/tree.h"

static const char FOLDS[] = "folds";

static kv_pair read_entry(kv_txn *txn, uint32_t entry)
{
    uint32_t place = htonl(entry);
    return pair_decode(txn, txn_get(txn, TABLE_JOURNAL, mr_bytes_of(&place, sizeof place)));
}

/* Gives the key's slot and value; or a free slot, and no value. */
static journal_slot *find_slot(kv_txn *txn, mr_bytes key, mr_bytes *value)
{
    uint32_t hash = tree_hash(key);
    for (uint32_t at = hash;; at++) {
        journal_slot *slot = &txn->journal->slots[at % JOURNAL_SLOTS];
        if (slot->entry == 0) {
            slot->hash = hash;
            *value = mr_no_value();
            return slot;
        }
        if (slot->hash == hash) {
            kv_pair pair = read_entry(txn, slot->entry);
            if (mr_equal(pair.key, key)) {
                *value = pair.value;
                return slot;
            }
        }
    }
}

static void index_next_entry(kv_txn *txn, mr_bytes key)
{
    journal_index *index = txn->journal;
    mr_bytes earlier;
    journal_slot *slot = find_slot(txn, key, &earlier);
    if (slot->entry == 0 && index->keys == JOURNAL_MOST) {
        txn_damaged(txn);
    }
    if (txn->error == 0) {
        index->keys += slot->entry == 0;
        slot->entry = ++index->entries;
    }
}

void journal_catch_up(kv_txn *txn)
{
    journal_index *index = txn->journal;
    uint64_t folds = txn_get_number(txn, TABLE_NUMBERS, mr_string(FOLDS));
    if (folds != index->folds) {
        memset(index, 0, sizeof *index);
        index->folds = folds;
    }
    uint64_t entries = txn_count(txn, TABLE_JOURNAL);
    while (index->entries < entries && txn->error == 0) {
        index_next_entry(txn, read_entry(txn, index->entries + 1).key);
    }
}

mr_bytes journal_get(kv_txn *txn, mr_bytes key)
{
    mr_bytes value = mr_no_value();
    if (txn->journal->entries > 0 && key.size <= JOURNAL_LARGEST_PAIR) {
        find_slot(txn, key, &value);
    }
    return value;
}

mr_bytes journal_next_key(kv_txn *txn, size_t *slot)
{
    while (*slot < JOURNAL_SLOTS) {
        uint32_t entry = txn->journal->slots[(*slot)++].entry;
        kv_pair pair = entry != 0 ? read_entry(txn, entry) : (kv_pair){0};
        if (pair.value.data != NULL) {
            return pair.key;
        }
    }
    return mr_no_value();
}

static void append(kv_txn *txn, kv_pair pair)
{
    uint32_t place = htonl(txn->journal->entries + 1);
    pair_put(txn, TABLE_JOURNAL, mr_bytes_of(&place, sizeof place), pair);
    index_next_entry(txn, pair.key);
}

bool journal_put(kv_txn *txn, mr_bytes key, mr_bytes value)
{
    if (key.size + value.size > JOURNAL_LARGEST_PAIR || journal_is_full(txn->journal)) {
        return false;
    }
    append(txn, (kv_pair){key, value});
    return true;
}

/* This needs no new slot, so it works on a full journal too. */
void journal_cancel(kv_txn *txn, mr_bytes key)
{
    if (journal_get(txn, key).data != NULL) {
        append(txn, (kv_pair){key, mr_no_value()});
    }
}

void journal_fold(kv_txn *txn)
{
    const journal_index *index = txn->journal;
    for (size_t i = 0; i < JOURNAL_SLOTS; i++) {
        if (index->slots[i].entry != 0) {
            kv_pair pair = read_entry(txn, index->slots[i].entry);
            if (pair.value.data != NULL) {
                tree_put(txn, pair.key, pair.value);
            }
        }
    }
    txn_clear(txn, TABLE_JOURNAL);
    txn_put_number(txn, TABLE_NUMBERS, mr_string(FOLDS), index->folds + 1);
    journal_catch_up(txn);
}
