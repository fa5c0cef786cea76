#include "apps/kv/txn.h"

#include "base/varint.h"

static MDB_val to_lmdb(mr_bytes bytes)
{
    return (MDB_val){.mv_size = bytes.size, .mv_data = (void *)bytes.data};
}

static mr_bytes from_lmdb(MDB_val bytes)
{
    return mr_bytes_of(bytes.mv_data, bytes.mv_size);
}

static bool found(kv_txn *txn, int code)
{
    txn->error = code == MDB_NOTFOUND ? 0 : code;
    return code == 0;
}

mr_bytes txn_get(kv_txn *txn, kv_table table, mr_bytes key)
{
    MDB_val name = to_lmdb(key);
    MDB_val value;
    return txn->error == 0 && found(txn, mdb_get(txn->lmdb, txn->tables[table], &name, &value))
               ? from_lmdb(value)
               : mr_no_value();
}

static mr_bytes seek(kv_txn *txn, kv_table table, mr_bytes *key, bool skips_equal)
{
    MDB_cursor *place = NULL;
    if (txn->error != 0 || !found(txn, mdb_cursor_open(txn->lmdb, txn->tables[table], &place))) {
        return mr_no_value();
    }
    MDB_val name = to_lmdb(*key);
    MDB_val value;
    bool exists =
        found(txn, mdb_cursor_get(place, &name, &value, key->size > 0 ? MDB_SET_RANGE : MDB_FIRST));
    if (exists && skips_equal && mr_equal(from_lmdb(name), *key)) {
        exists = found(txn, mdb_cursor_get(place, &name, &value, MDB_NEXT));
    }
    mdb_cursor_close(place);
    *key = from_lmdb(name);
    return exists ? from_lmdb(value) : mr_no_value();
}

mr_bytes txn_seek(kv_txn *txn, kv_table table, mr_bytes *key)
{
    return seek(txn, table, key, false);
}

mr_bytes txn_next(kv_txn *txn, kv_table table, mr_bytes *key)
{
    return seek(txn, table, key, true);
}

void txn_put(kv_txn *txn, kv_table table, mr_bytes key, const mr_bytes *pieces, size_t count)
{
    MDB_val name = to_lmdb(key);
    MDB_val value = {0};
    for (size_t i = 0; i < count; i++) {
        value.mv_size += pieces[i].size;
    }
    if (txn->error == 0) {
        /* Appending fills each page, where an ordinary split leaves room. */
        unsigned flags = MDB_RESERVE | (table == TABLE_WRITE_LOG ? MDB_APPEND : 0);
        txn->error = mdb_put(txn->lmdb, txn->tables[table], &name, &value, flags);
    }
    char *room = value.mv_data;
    for (size_t i = 0; i < count && txn->error == 0 && room != NULL; i++) {
        if (pieces[i].size > 0) {
            room = mempcpy(room, pieces[i].data, pieces[i].size);
        }
    }
}

bool txn_delete(kv_txn *txn, kv_table table, mr_bytes key)
{
    MDB_val name = to_lmdb(key);
    return txn->error == 0 && found(txn, mdb_del(txn->lmdb, txn->tables[table], &name, NULL));
}

void txn_clear(kv_txn *txn, kv_table table)
{
    if (txn->error == 0) {
        txn->error = mdb_drop(txn->lmdb, txn->tables[table], 0);
    }
}

uint64_t txn_count(kv_txn *txn, kv_table table)
{
    MDB_stat figures = {0};
    if (txn->error == 0) {
        txn->error = mdb_stat(txn->lmdb, txn->tables[table], &figures);
    }
    return figures.ms_entries;
}

uint64_t txn_get_number(kv_txn *txn, kv_table table, mr_bytes key)
{
    mr_bytes value = txn_get(txn, table, key);
    uint64_t number = 0;
    if (value.data != NULL && varint_read(value.data, value.data + value.size, &number) == NULL) {
        txn_damaged(txn);
    }
    return number;
}

void txn_put_number(kv_txn *txn, kv_table table, mr_bytes key, uint64_t number)
{
    char encoded[VARINT_MAX_SIZE];
    mr_bytes value = mr_bytes_of(encoded, (size_t)(varint_write(encoded, number) - encoded));
    txn_put(txn, table, key, &value, 1);
}

mr_bytes txn_damaged(kv_txn *txn)
{
    if (txn->error == 0) {
        txn->error = MDB_CORRUPTED;
    }
    return mr_no_value();
}
