#include "apps/kv/dedup_table.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static const char IDS_ISSUED[] = "ids issued";

static void forget_oldest(kv_txn *txn)
{
    mr_bytes first = mr_string("");
    if (txn_seek(txn, TABLE_CLIENTS, &first).data == NULL || first.size != DEDUP_TABLE_ID_SIZE) {
        txn_damaged(txn);
        return;
    }
    char oldest[DEDUP_TABLE_ID_SIZE];
    memcpy(oldest, first.data, sizeof oldest);
    txn_delete(txn, TABLE_CLIENTS, mr_bytes_of(oldest, sizeof oldest));
}

/* The serial number sorts ids by age. The random half keeps them apart from the ids of a store that
 * this one replaced. */
client_id dedup_table_issue_id(kv_txn *txn)
{
    uint64_t serial = txn_get_number(txn, TABLE_NUMBERS, mr_string(IDS_ISSUED)) + 1;
    uint64_t salt = 0;
    if (txn->error == 0 && getentropy(&salt, sizeof salt) != 0) {
        txn->error = errno;
    }
    client_id id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64 "%016" PRIx64, serial, salt);
    if (txn_count(txn, TABLE_CLIENTS) >= DEDUP_TABLE_MOST_IDS) {
        forget_oldest(txn);
    }
    txn_put_number(txn, TABLE_NUMBERS, mr_string(IDS_ISSUED), serial);
    txn_put_number(txn, TABLE_CLIENTS, mr_string(id.text), 0);
    return id;
}

dedup_table_verdict dedup_table_admit(kv_txn *txn, mr_bytes id, uint64_t sequence)
{
    if (id.size != DEDUP_TABLE_ID_SIZE || txn_get(txn, TABLE_CLIENTS, id).data == NULL) {
        return DEDUP_TABLE_UNKNOWN_ID;
    }
    uint64_t last = txn_get_number(txn, TABLE_CLIENTS, id);
    if (sequence <= last) {
        return sequence == last ? DEDUP_TABLE_REPEATED : DEDUP_TABLE_STALE;
    }
    txn_put_number(txn, TABLE_CLIENTS, id, sequence);
    return DEDUP_TABLE_NEW;
}
