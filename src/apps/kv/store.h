/* The LMDB file: its format, its growth, and its transactions. One thread may read while another
 * writes. */
#ifndef APPS_KV_STORE_H
#define APPS_KV_STORE_H

#include "apps/kv/txn.h"

enum {
    STORE_FORMAT = 1
};

typedef struct kv_store kv_store;

typedef enum store_mode {
    STORE_DURABLE, /* every commit is synced */
    STORE_DRAFT    /* none is: the caller syncs the file when it is whole */
} store_mode;

/* Makes the file if need be. Refuses a newer format, and what is no store. */
kv_store *store_open(const char *path, store_mode mode, failure *why);
void store_close(kv_store *store);

/* Takes away any access that other users have to a file of the store. */
void store_make_private(int fd);

/* A snapshot of what is durable. It never waits for a commit. End it soon, even if it has an error:
 * the map cannot grow meanwhile. */
kv_txn *store_begin_read(kv_store *store);
void store_end_read(kv_store *store);

/* Commits all that `change` does, or none of it. If the map has to grow, `change` runs again. */
typedef void store_change(kv_txn *txn, void *context);
bool store_write(kv_store *store, store_change *change, void *context, failure *why);

/* Folds the write log if it is full. For the writing thread. Writes work even if this fails. */
bool store_fold_if_full(kv_store *store, failure *why);

#endif
