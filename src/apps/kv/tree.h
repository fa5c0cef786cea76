/* Keys of any length on LMDB, whose own keys take from 1 to 511 bytes. */
#ifndef APPS_KV_TREE_H
#define APPS_KV_TREE_H

#include "apps/kv/txn.h"

enum {
    LONGEST_SHORT_KEY = 511
};

/* A place in a walk over all keys, which stays valid between transactions. Starts zeroed. */
typedef struct tree_position {
    bool in_long_keys;
    size_t size;
    char last[LONGEST_SHORT_KEY]; /* LMDB's key */
} tree_position;

mr_bytes tree_get(kv_txn *txn, mr_bytes key);
void tree_put(kv_txn *txn, mr_bytes key, mr_bytes value);
void tree_delete(kv_txn *txn, mr_bytes key);

/* The key after `position`, which moves there; or no value at the end. */
mr_bytes tree_next_key(kv_txn *txn, tree_position *position);

/* The hash that narrows the search for a key. Stores depend on it: it must never change. */
uint32_t tree_hash(mr_bytes key);

#endif
