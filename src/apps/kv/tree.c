#include "apps/kv/tree.h"

#include <arpa/inet.h>

#include "apps/kv/pair.h"
#include "base/hash.h"

/* Where a long or empty key is filed, whole, with its value. Both numbers are big-endian. */
typedef struct long_place {
    uint32_t hash;
    uint32_t serial; /* tells apart the keys of one hash */
} long_place;

static bool is_short(mr_bytes key)
{
    return key.size > 0 && key.size <= LONGEST_SHORT_KEY;
}

uint32_t tree_hash(mr_bytes key)
{
    return (uint32_t)hash_bytes(key, 0);
}

/* Gives the key's value and place; or no value, and a place that is free for it. */
static mr_bytes find_long(kv_txn *txn, mr_bytes key, long_place *place)
{
    *place = (long_place){.hash = htonl(tree_hash(key))};
    for (;;) {
        mr_bytes next = mr_bytes_of(place, sizeof *place);
        mr_bytes record = txn_seek(txn, TABLE_LONG_KEYS, &next);
        if (record.data != NULL && next.size != sizeof *place) {
            return txn_damaged(txn);
        }
        if (record.data == NULL || memcmp(next.data, &place->hash, sizeof place->hash) != 0) {
            return mr_no_value();
        }
        memmove(place, next.data, sizeof *place);
        kv_pair pair = pair_decode(txn, record);
        if (mr_equal(pair.key, key)) {
            return pair.value;
        }
        place->serial = htonl(ntohl(place->serial) + 1);
    }
}

mr_bytes tree_get(kv_txn *txn, mr_bytes key)
{
    long_place place;
    return is_short(key) ? txn_get(txn, TABLE_SHORT_KEYS, key) : find_long(txn, key, &place);
}

void tree_put(kv_txn *txn, mr_bytes key, mr_bytes value)
{
    if (is_short(key)) {
        txn_put(txn, TABLE_SHORT_KEYS, key, &value, 1);
        return;
    }
    long_place place;
    find_long(txn, key, &place);
    pair_put(txn, TABLE_LONG_KEYS, mr_bytes_of(&place, sizeof place), (kv_pair){key, value});
}

void tree_delete(kv_txn *txn, mr_bytes key)
{
    long_place place;
    if (is_short(key)) {
        txn_delete(txn, TABLE_SHORT_KEYS, key);
    } else if (find_long(txn, key, &place).data != NULL) {
        txn_delete(txn, TABLE_LONG_KEYS, mr_bytes_of(&place, sizeof place));
    }
}

mr_bytes tree_next_key(kv_txn *txn, tree_position *position)
{
    for (;; *position = (tree_position){.in_long_keys = true}) {
        mr_bytes place = mr_bytes_of(position->last, position->size);
        mr_bytes record =
            txn_next(txn, position->in_long_keys ? TABLE_LONG_KEYS : TABLE_SHORT_KEYS, &place);
        if (record.data != NULL) {
            if (!is_short(place)) {
                return txn_damaged(txn);
            }
            memcpy(position->last, place.data, place.size);
            position->size = place.size;
            return position->in_long_keys ? pair_decode(txn, record).key : place;
        }
        if (position->in_long_keys) {
            return mr_no_value();
        }
    }
}
