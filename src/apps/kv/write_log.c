#include "apps/kv/write_log.h"

#include <arpa/inet.h>

#include "apps/kv/pair.h"
#include "apps/kv/tree.h"

static const char FOLDS[] = "folds";

static kv_pair read_entry(kv_txn *txn, uint32_t entry)
{
    uint32_t place = htonl(entry);
    return pair_decode(txn, txn_get(txn, TABLE_WRITE_LOG, mr_bytes_of(&place, sizeof place)));
}

/* Gives the key's slot and value; or a free slot, and no value. */
static write_log_slot *find_slot(kv_txn *txn, mr_bytes key, mr_bytes *value)
{
    uint32_t hash = tree_hash(key);
    for (uint32_t at = hash;; at++) {
        write_log_slot *slot = &txn->write_log->slots[at % WRITE_LOG_SLOTS];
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
    write_log_index *index = txn->write_log;
    mr_bytes earlier;
    write_log_slot *slot = find_slot(txn, key, &earlier);
    if (slot->entry == 0 && index->keys == WRITE_LOG_MOST) {
        txn_damaged(txn);
    }
    if (txn->error == 0) {
        index->keys += slot->entry == 0;
        slot->entry = ++index->entries;
    }
}

void write_log_catch_up(kv_txn *txn)
{
    write_log_index *index = txn->write_log;
    uint64_t folds = txn_get_number(txn, TABLE_NUMBERS, mr_string(FOLDS));
    if (folds != index->folds) {
        memset(index, 0, sizeof *index);
        index->folds = folds;
    }
    uint64_t entries = txn_count(txn, TABLE_WRITE_LOG);
    while (index->entries < entries && txn->error == 0) {
        index_next_entry(txn, read_entry(txn, index->entries + 1).key);
    }
}

mr_bytes write_log_get(kv_txn *txn, mr_bytes key)
{
    mr_bytes value = mr_no_value();
    if (txn->write_log->entries > 0 && key.size <= WRITE_LOG_LARGEST_PAIR) {
        find_slot(txn, key, &value);
    }
    return value;
}

mr_bytes write_log_next_key(kv_txn *txn, size_t *slot)
{
    while (*slot < WRITE_LOG_SLOTS) {
        uint32_t entry = txn->write_log->slots[(*slot)++].entry;
        kv_pair pair = entry != 0 ? read_entry(txn, entry) : (kv_pair){0};
        if (pair.value.data != NULL) {
            return pair.key;
        }
    }
    return mr_no_value();
}

static void append(kv_txn *txn, kv_pair pair)
{
    uint32_t place = htonl(txn->write_log->entries + 1);
    pair_put(txn, TABLE_WRITE_LOG, mr_bytes_of(&place, sizeof place), pair);
    index_next_entry(txn, pair.key);
}

bool write_log_put(kv_txn *txn, mr_bytes key, mr_bytes value)
{
    if (key.size + value.size > WRITE_LOG_LARGEST_PAIR || write_log_is_full(txn->write_log)) {
        return false;
    }
    append(txn, (kv_pair){key, value});
    return true;
}

/* This needs no new slot, so it works on a full write log too. */
void write_log_cancel(kv_txn *txn, mr_bytes key)
{
    if (write_log_get(txn, key).data != NULL) {
        append(txn, (kv_pair){key, mr_no_value()});
    }
}

void write_log_fold(kv_txn *txn)
{
    const write_log_index *index = txn->write_log;
    for (size_t i = 0; i < WRITE_LOG_SLOTS; i++) {
        if (index->slots[i].entry != 0) {
            kv_pair pair = read_entry(txn, index->slots[i].entry);
            if (pair.value.data != NULL) {
                tree_put(txn, pair.key, pair.value);
            }
        }
    }
    txn_clear(txn, TABLE_WRITE_LOG);
    txn_put_number(txn, TABLE_NUMBERS, mr_string(FOLDS), index->folds + 1);
    write_log_catch_up(txn);
}
