/* A key and its value as one stored record, for tables that are not keyed by the key itself. */
#ifndef APPS_KV_PAIR_H
#define APPS_KV_PAIR_H

#include "apps/kv/txn.h"
#include "base/varint.h"

typedef struct kv_pair {
    mr_bytes key;
    mr_bytes value;
} kv_pair;

/* A record is twice the key's size (plus one if there is a value), the key, and the value. */
static inline void pair_put(kv_txn *txn, kv_table table, mr_bytes place, kv_pair pair)
{
    char header[VARINT_MAX_SIZE];
    char *end = varint_write(header, 2 * (uint64_t)pair.key.size + (pair.value.data != NULL));
    mr_bytes pieces[] = {mr_bytes_of(header, (size_t)(end - header)), pair.key, pair.value};
    txn_put(txn, table, place, pieces, 3);
}

static inline kv_pair pair_decode(kv_txn *txn, mr_bytes record)
{
    uint64_t header = 0;
    const char *key =
        record.data != NULL ? varint_read(record.data, record.data + record.size, &header) : NULL;
    size_t rest = key != NULL ? record.size - (size_t)(key - record.data) : 0;
    uint64_t size = header / 2;
    if (key == NULL || size > rest) {
        return (kv_pair){mr_string(""), txn_damaged(txn)};
    }
    return (kv_pair){mr_bytes_of(key, size),
                     header % 2 == 1 ? mr_bytes_of(key + size, rest - size) : mr_no_value()};
}

#endif
