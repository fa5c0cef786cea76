/* The last Put of each client, so that a retried one takes effect at most once.
 *
 * The store issues the ids and accepts no other. It can therefore forget the oldest: a Put under a
 * forgotten id is refused, never mistaken for a new client's first. */
#ifndef APPS_KV_DEDUP_TABLE_H
#define APPS_KV_DEDUP_TABLE_H

#include "apps/kv/txn.h"

enum {
    DEDUP_TABLE_MOST_IDS = 65536,
    DEDUP_TABLE_ID_SIZE = 32
};

typedef struct client_id {
    char text[DEDUP_TABLE_ID_SIZE + 1];
} client_id;

typedef enum dedup_table_verdict {
    DEDUP_TABLE_NEW,      /* now recorded: apply the Put in this transaction */
    DEDUP_TABLE_REPEATED, /* applied before */
    DEDUP_TABLE_STALE,    /* the client has moved on to a later Put */
    DEDUP_TABLE_UNKNOWN_ID
} dedup_table_verdict;

client_id dedup_table_issue_id(kv_txn *txn);

/* Sequence numbers start at 1. */
dedup_table_verdict dedup_table_admit(kv_txn *txn, mr_bytes id, uint64_t sequence);

#endif
