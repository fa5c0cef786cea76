/* A transaction on the store's tables. The first LMDB error is latched, and later calls do nothing
 * and find nothing, so that one check at the end covers them all. */
#ifndef APPS_KV_TXN_H
#define APPS_KV_TXN_H

#include <lmdb.h>

#include "base/failure.h"

typedef enum kv_table {
    TABLE_NUMBERS, /* LMDB's unnamed table, whose page every commit writes anyway */
    TABLE_SHORT_KEYS,
    TABLE_LONG_KEYS,
    TABLE_WRITE_LOG,
    TABLE_CLIENTS,
    TABLE_COUNT
} kv_table;

typedef struct kv_txn {
    MDB_txn *lmdb;
    const MDB_dbi *tables;
    struct write_log_index *write_log;
    int error;
} kv_txn;

/* Bytes from the store last until the transaction's next change. A missing key gives no value. */
mr_bytes txn_get(kv_txn *txn, kv_table table, mr_bytes key);

/* Moves `key` to the first key that is not before it, and gives that key's value. */
mr_bytes txn_seek(kv_txn *txn, kv_table table, mr_bytes *key);

/* The same, for the first key after it. */
mr_bytes txn_next(kv_txn *txn, kv_table table, mr_bytes *key);

/* Stores the pieces, joined, as the key's value. */
void txn_put(kv_txn *txn, kv_table table, mr_bytes key, const mr_bytes *pieces, size_t count);

bool txn_delete(kv_txn *txn, kv_table table, mr_bytes key);
void txn_clear(kv_txn *txn, kv_table table);
uint64_t txn_count(kv_txn *txn, kv_table table);

/* A value that is a number. A missing one is 0. */
uint64_t txn_get_number(kv_txn *txn, kv_table table, mr_bytes key);
void txn_put_number(kv_txn *txn, kv_table table, mr_bytes key, uint64_t number);

/* Latches that stored bytes make no sense, and gives no value. */
mr_bytes txn_damaged(kv_txn *txn);

#endif
