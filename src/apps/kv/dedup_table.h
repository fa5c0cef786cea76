/* The last Put of each client, so that a retried one takes effect at most once.
 *
 * The store issues the ids and accepts no other. It can therefore forget the oldest: a Put under a
 * forgotten id is refused, never mistaken for a new client's first. */
#ifndef APPS_KV_DEDUP_TABLE_H
#define APPS_KV_DEDUP_TABLE_H

#include "apps/kv/txn.h"

enum {
    LEDGER_MOST_IDS = 65536,
    LEDGER_ID_SIZE = 32
};

typedef struct client_id {
    char text[LEDGER_ID_SIZE + 1];
} client_id;

typedef enum ledger_verdict {
    LEDGER_NEW,      /* now recorded: apply the Put in this transaction */
    LEDGER_REPEATED, /* applied before */
    LEDGER_STALE,    /* the client has moved on to a later Put */
    LEDGER_UNKNOWN_ID
} ledger_verdict;

client_id ledger_issue_id(kv_txn *txn);

/* Sequence numbers start at 1. */
ledger_verdict ledger_admit(kv_txn *txn, mr_bytes id, uint64_t sequence);

#endif
