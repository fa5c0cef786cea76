/* Keys of any length on LMDB, whose own keys take from 1 to 511 bytes. */
#ifndef KV_TREE_H
#define KV_TREE_H

#include "kv/txn.h"

mr_bytes tree_get(kv_txn *txn, mr_bytes key);
void tree_put(kv_txn *txn, mr_bytes key, mr_bytes value);
void tree_delete(kv_txn *txn, mr_bytes key);

/* The hash that narrows the search for a key. Stores depend on it: it must never change. */
uint32_t tree_hash(mr_bytes key);

#endif
