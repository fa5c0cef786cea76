#include "apps/kv/keys.h"

#include "apps/kv/tree.h"
#include "apps/kv/write_log.h"

static const char KEY_COUNT[] = "key count";

mr_bytes keys_get(kv_txn *txn, mr_bytes key)
{
    mr_bytes recent = write_log_get(txn, key);
    return recent.data != NULL ? recent : tree_get(txn, key);
}

uint64_t keys_count(kv_txn *txn)
{
    return txn_get_number(txn, TABLE_NUMBERS, mr_string(KEY_COUNT));
}

static void set_count(kv_txn *txn, uint64_t count)
{
    txn_put_number(txn, TABLE_NUMBERS, mr_string(KEY_COUNT), count);
}

void keys_set(kv_txn *txn, mr_bytes key, mr_bytes value)
{
    if (keys_get(txn, key).data == NULL) {
        set_count(txn, keys_count(txn) + 1);
    }
    if (!write_log_put(txn, key, value)) {
        write_log_cancel(txn, key);
        tree_put(txn, key, value);
    }
}

bool keys_add(kv_txn *txn, mr_bytes key, mr_bytes value)
{
    if (keys_get(txn, key).data != NULL) {
        return false;
    }
    set_count(txn, keys_count(txn) + 1);
    tree_put(txn, key, value);
    return true;
}

bool keys_delete(kv_txn *txn, mr_bytes key)
{
    if (keys_get(txn, key).data == NULL) {
        return false;
    }
    set_count(txn, keys_count(txn) - 1);
    write_log_cancel(txn, key);
    tree_delete(txn, key);
    return true;
}
