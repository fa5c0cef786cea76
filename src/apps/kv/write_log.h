/* Recent small writes, in a table of their own in order of arrival.
 *
 * Fifty writes to random keys dirty fifty scattered pages of a tree, and a commit must sync them
 * all. Appended here they dirty two or three. A full write log is folded into the tree at once. */
#ifndef APPS_KV_WRITE_LOG_H
#define APPS_KV_WRITE_LOG_H

#include "apps/kv/txn.h"

enum {
    WRITE_LOG_MOST = 16384,
    WRITE_LOG_SLOTS = 2 * WRITE_LOG_MOST,
    WRITE_LOG_LARGEST_PAIR = 1024
};

typedef struct write_log_slot {
    uint32_t hash;
    uint32_t entry; /* the key's latest, counted from 1; 0 in a free slot */
} write_log_slot;

/* Finds a key's entry. It is only a cache of what a transaction sees, so each thread keeps its own.
 * Starts zeroed; zero it again after a transaction that added to it is abandoned. */
typedef struct write_log_index {
    uint64_t folds;
    uint32_t entries;
    uint32_t keys;
    write_log_slot slots[WRITE_LOG_SLOTS];
} write_log_index;

/* Brings the index up to date. Call it as a transaction begins. */
void write_log_catch_up(kv_txn *txn);

/* No value means that the tree has the answer. */
mr_bytes write_log_get(kv_txn *txn, mr_bytes key);

/* The next key that has a value, in no order; or no value at the end. `slot` starts at 0. */
mr_bytes write_log_next_key(kv_txn *txn, size_t *slot);

/* False, with nothing done, if the pair is too large or the write log is full. */
bool write_log_put(kv_txn *txn, mr_bytes key, mr_bytes value);

/* Withdraws any value of this key, so that the tree has the answer. */
void write_log_cancel(kv_txn *txn, mr_bytes key);

static inline bool write_log_is_full(const write_log_index *index)
{
    return index->entries >= WRITE_LOG_MOST;
}

/* Moves every value to the tree. It must be the transaction's only change. */
void write_log_fold(kv_txn *txn);

#endif
