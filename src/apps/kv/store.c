#include "apps/kv/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "apps/kv/write_log.h"
#include "base/array.h"
#include "base/file.h"
#include "base/notes.h"
#include "base/quantity.h"

#define FIRST_MAP_SIZE (16 * MIB)
#define LOCK_FILE_SIZE (8 * KIB)

static const char FORMAT[] = "millrace kv format";
static const char *const TABLE_NAMES[TABLE_COUNT] = {NULL, "short keys", "long keys", "journal",
                                                     "clients"};

struct kv_store {
    MDB_env *env;
    MDB_dbi tables[TABLE_COUNT];
    pthread_mutex_t map_lock; /* held through a read, and while the map moves */
    kv_txn reader;
    size_t indexed_commit; /* the snapshot that read_index describes */
    write_log_index read_index;
    write_log_index write_index;
};

static bool succeeded(int code, failure *why)
{
    /* LMDB reports a write that was cut short as EIO. */
    return code == 0 ||
           fail(why, "%s%s", mdb_strerror(code), code == EIO ? " (the disk may be full)" : "");
}

void store_make_private(int fd)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && (status.st_mode & 077) != 0 && fchmod(fd, 0600) != 0) {
        say("warning: other users can open the store's files, and their mode cannot be changed: %s",
            strerror(errno));
    }
}

/* LMDB maps its lock file, and would die by SIGBUS if a full disk had no block for it. */
static bool allocate_lock_file(const char *path, failure *why)
{
    char *lock_path = string_format(why, "%s-lock", path);
    if (lock_path == NULL) {
        return false;
    }
    int fd = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int code = fd < 0 ? errno : posix_fallocate(fd, 0, LOCK_FILE_SIZE);
    if (fd >= 0) {
        store_make_private(fd);
        close(fd);
    }
    free(lock_path);
    return succeeded(code, why);
}

static bool open_environment(kv_store *store, const char *path, store_mode mode, failure *why)
{
    unsigned flags = MDB_NOSUBDIR | MDB_NOTLS | (mode == STORE_DRAFT ? MDB_NOSYNC : 0);
    if (!allocate_lock_file(path, why) || !succeeded(mdb_env_create(&store->env), why) ||
        !succeeded(mdb_env_set_maxdbs(store->env, TABLE_COUNT), why) ||
        !succeeded(mdb_env_set_mapsize(store->env, FIRST_MAP_SIZE), why)) {
        return false;
    }
    int code = mdb_env_open(store->env, path, flags, 0600);
    if (code == MDB_INVALID || code == MDB_VERSION_MISMATCH) {
        return refuse(why, "it is no key/value store (%s)", mdb_strerror(code));
    }
    return succeeded(code, why);
}

static bool check_format(kv_txn *txn, failure *why)
{
    uint64_t format = txn_get_number(txn, TABLE_NUMBERS, mr_string(FORMAT));
    if (format > STORE_FORMAT) {
        return refuse(why, "its format is version %" PRIu64 ", and this Millrace reads up to %d",
                      format, STORE_FORMAT);
    }
    return succeeded(txn->error, why) &&
           (format > 0 || refuse(why, "it is another program's database"));
}

static bool open_tables(kv_store *store, failure *why)
{
    kv_txn txn = {.tables = store->tables};
    if (!succeeded(mdb_txn_begin(store->env, NULL, 0, &txn.lmdb), why)) {
        return false;
    }
    txn.error = mdb_dbi_open(txn.lmdb, NULL, 0, &store->tables[TABLE_NUMBERS]);
    bool is_new = txn_count(&txn, TABLE_NUMBERS) == 0;
    if (is_new) {
        txn_put_number(&txn, TABLE_NUMBERS, mr_string(FORMAT), STORE_FORMAT);
    }
    bool ok = check_format(&txn, why);
    for (int table = TABLE_NUMBERS + 1; ok && table < TABLE_COUNT; table++) {
        ok = succeeded(mdb_dbi_open(txn.lmdb, TABLE_NAMES[table], is_new ? MDB_CREATE : 0,
                                    &store->tables[table]),
                       why);
    }
    if (!ok) {
        mdb_txn_abort(txn.lmdb);
        return false;
    }
    return succeeded(mdb_txn_commit(txn.lmdb), why);
}

static bool open_reader(kv_store *store, failure *why)
{
    store->reader = (kv_txn){.tables = store->tables, .write_log = &store->read_index};
    if (!succeeded(mdb_txn_begin(store->env, NULL, MDB_RDONLY, &store->reader.lmdb), why)) {
        return false;
    }
    mdb_txn_reset(store->reader.lmdb);
    return true;
}

/* A server that was killed in a commit may have left it visible, yet not on disk. */
static bool make_durable(kv_store *store, const char *path, failure *why)
{
    return succeeded(mdb_env_sync(store->env, 1), why) && file_sync_parent(path, why);
}

kv_store *store_open(const char *path, store_mode mode, failure *why)
{
    kv_store *store = array_new(1, sizeof *store, why);
    if (store == NULL) {
        return NULL;
    }
    store->map_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    if (!open_environment(store, path, mode, why) || !open_tables(store, why) ||
        !open_reader(store, why) || (mode == STORE_DURABLE && !make_durable(store, path, why))) {
        failure_add_context(why, "cannot open %s", path);
        store_close(store);
        return NULL;
    }
    int fd = -1;
    mdb_env_get_fd(store->env, &fd);
    store_make_private(fd);
    return store;
}

void store_close(kv_store *store)
{
    if (store != NULL) {
        mdb_txn_abort(store->reader.lmdb);
        mdb_env_close(store->env);
        pthread_mutex_destroy(&store->map_lock);
        free(store);
    }
}

/* LMDB shows a commit to readers only after both of its syncs. */
kv_txn *store_begin_read(kv_store *store)
{
    pthread_mutex_lock(&store->map_lock);
    kv_txn *txn = &store->reader;
    txn->error = mdb_txn_renew(txn->lmdb);
    if (txn->error == 0 && mdb_txn_id(txn->lmdb) != store->indexed_commit) {
        write_log_catch_up(txn);
        store->indexed_commit = txn->error == 0 ? mdb_txn_id(txn->lmdb) : 0;
    }
    return txn;
}

void store_end_read(kv_store *store)
{
    mdb_txn_reset(store->reader.lmdb);
    pthread_mutex_unlock(&store->map_lock);
}

/* LMDB drops the old map before it asks for the new one, so make sure first that there is room. */
static int grow_map(kv_store *store)
{
    MDB_envinfo info;
    int code = mdb_env_info(store->env, &info);
    if (code != 0) {
        return code;
    }
    size_t size = 2 * info.me_mapsize;
    void *trial = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (trial == MAP_FAILED) {
        return errno;
    }
    munmap(trial, size);
    pthread_mutex_lock(&store->map_lock);
    code = mdb_env_set_mapsize(store->env, size);
    pthread_mutex_unlock(&store->map_lock);
    return code;
}

static int try_write(kv_store *store, store_change *change, void *context)
{
    kv_txn txn = {.tables = store->tables, .write_log = &store->write_index};
    txn.error = mdb_txn_begin(store->env, NULL, 0, &txn.lmdb);
    if (txn.error != 0) {
        return txn.error;
    }
    write_log_catch_up(&txn);
    change(&txn, context);
    if (txn.error == 0) {
        txn.error = mdb_txn_commit(txn.lmdb);
    } else {
        mdb_txn_abort(txn.lmdb);
    }
    if (txn.error != 0) {
        memset(&store->write_index, 0, sizeof store->write_index);
    }
    return txn.error;
}

bool store_write(kv_store *store, store_change *change, void *context, failure *why)
{
    int code = try_write(store, change, context);
    while (code == MDB_MAP_FULL && (code = grow_map(store)) == 0) {
        code = try_write(store, change, context);
    }
    return succeeded(code, why);
}

static void fold(kv_txn *txn, void *context)
{
    (void)context;
    /* A backup that was killed would otherwise keep its pages from ever being used again. */
    txn->error = txn->error != 0 ? txn->error : mdb_reader_check(mdb_txn_env(txn->lmdb), NULL);
    write_log_fold(txn);
}

bool store_fold_if_full(kv_store *store, failure *why)
{
    return !write_log_is_full(&store->write_index) || store_write(store, fold, NULL, why);
}
