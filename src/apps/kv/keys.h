/* The keys and values as clients see them: the write log laid over the tree. */
#ifndef APPS_KV_KEYS_H
#define APPS_KV_KEYS_H

#include "apps/kv/txn.h"

/* A missing key gives no value. */
mr_bytes keys_get(kv_txn *txn, mr_bytes key);
uint64_t keys_count(kv_txn *txn);

void keys_set(kv_txn *txn, mr_bytes key, mr_bytes value);

/* For loading in bulk, straight into the tree. False, with nothing done, if the key exists. */
bool keys_add(kv_txn *txn, mr_bytes key, mr_bytes value);

/* Whether the key existed. */
bool keys_delete(kv_txn *txn, mr_bytes key);

#endif
