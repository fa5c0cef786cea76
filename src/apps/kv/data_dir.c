#include "apps/kv/data_dir.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "apps/kv/keys.h"
#include "apps/kv/load.h"
#include "base/file.h"

/* A folder that is already there keeps its mode, since it may hold other files. */
static bool make_folder(const char *folder, failure *why)
{
    return mkdir(folder, 0700) == 0 || folder_make(folder, why);
}

static bool lock_folder(kv_data_dir *dir, const char *folder, failure *why)
{
    char *path = string_format(why, "%s/server.lock", folder);
    if (path == NULL) {
        return false;
    }
    dir->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool ok = (dir->lock_fd >= 0 && flock(dir->lock_fd, LOCK_EX | LOCK_NB) == 0) ||
              (errno == EWOULDBLOCK ? refuse(why, "another server is using %s", folder)
                                    : fail_errno(why, "cannot lock %s", path));
    store_make_private(dir->lock_fd);
    free(path);
    return ok;
}

static bool remove_draft(const kv_data_dir *dir, failure *why)
{
    return file_remove_tree(dir->draft_path, why) && file_remove_tree(dir->draft_lock_path, why);
}

bool data_dir_count_keys(kv_store *store, uint64_t *count, failure *why)
{
    kv_txn *txn = store_begin_read(store);
    *count = keys_count(txn);
    int code = txn->error;
    store_end_read(store);
    return code == 0 || fail(why, "cannot read the store: %s", mdb_strerror(code));
}

static bool may_replace(const kv_data_dir *dir, const kv_settings *settings, failure *why)
{
    uint64_t count = 0;
    return data_dir_count_keys(dir->store, &count, why) &&
           (count == 0 || settings->overwrite ||
            refuse(why,
                   "%s already holds %" PRIu64 " %s: leave out --load to serve what it holds, or "
                   "add --overwrite to replace it",
                   settings->folder, count, count == 1 ? "key" : "keys"));
}

/* The rename is the moment of change. Opening the store again makes it durable. */
static bool replace_store(kv_data_dir *dir, const char *result_path, failure *why)
{
    store_close(dir->store);
    dir->store = NULL;
    kv_store *draft = store_open(dir->draft_path, STORE_DRAFT, why);
    bool ok = draft != NULL && load_result(draft, result_path, why);
    store_close(draft);
    ok = ok && file_sync(dir->draft_path, why) &&
         (rename(dir->draft_path, dir->store_path) == 0 ||
          fail_errno(why, "cannot replace %s", dir->store_path));
    return remove_draft(dir, why) && ok &&
           (dir->store = store_open(dir->store_path, STORE_DURABLE, why)) != NULL;
}

bool data_dir_open(kv_data_dir *dir, const kv_settings *settings, failure *why)
{
    const char *folder = settings->folder;
    *dir = (kv_data_dir){.lock_fd = -1,
                         .store_path = string_format(why, "%s/store.mdb", folder),
                         .draft_path = string_format(why, "%s/loading.mdb", folder),
                         .draft_lock_path = string_format(why, "%s/loading.mdb-lock", folder)};
    if (failure_is_set(why) || !make_folder(folder, why) || !file_sync_parent(folder, why) ||
        !lock_folder(dir, folder, why) || !remove_draft(dir, why)) {
        return false;
    }
    dir->store = store_open(dir->store_path, STORE_DURABLE, why);
    return dir->store != NULL &&
           (settings->load == NULL ||
            (may_replace(dir, settings, why) && replace_store(dir, settings->load, why)));
}

void data_dir_close(kv_data_dir *dir)
{
    store_close(dir->store);
    if (dir->lock_fd >= 0) {
        close(dir->lock_fd);
    }
    free(dir->store_path);
    free(dir->draft_path);
    free(dir->draft_lock_path);
}
