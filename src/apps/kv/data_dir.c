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

static bool lock_folder(kv_data_dir *home, const char *folder, failure *why)
{
    char *path = string_format(why, "%s/server.lock", folder);
    if (path == NULL) {
        return false;
    }
    home->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool ok = (home->lock_fd >= 0 && flock(home->lock_fd, LOCK_EX | LOCK_NB) == 0) ||
              (errno == EWOULDBLOCK ? refuse(why, "another server is using %s", folder)
                                    : fail_errno(why, "cannot lock %s", path));
    store_make_private(home->lock_fd);
    free(path);
    return ok;
}

static bool remove_draft(const kv_data_dir *home, failure *why)
{
    return file_remove_tree(home->draft_path, why) && file_remove_tree(home->draft_lock_path, why);
}

bool data_dir_count_keys(kv_store *store, uint64_t *count, failure *why)
{
    kv_txn *txn = store_begin_read(store);
    *count = keys_count(txn);
    int code = txn->error;
    store_end_read(store);
    return code == 0 || fail(why, "cannot read the store: %s", mdb_strerror(code));
}

static bool may_replace(const kv_data_dir *home, const kv_settings *settings, failure *why)
{
    uint64_t count = 0;
    return data_dir_count_keys(home->store, &count, why) &&
           (count == 0 || settings->overwrite ||
            refuse(why,
                   "%s already holds %" PRIu64 " %s: leave out --load to serve what it holds, or "
                   "add --overwrite to replace it",
                   settings->folder, count, count == 1 ? "key" : "keys"));
}

/* The rename is the moment of change. Opening the store again makes it durable. */
static bool replace_store(kv_data_dir *home, const char *result_path, failure *why)
{
    store_close(home->store);
    home->store = NULL;
    kv_store *draft = store_open(home->draft_path, STORE_DRAFT, why);
    bool ok = draft != NULL && load_result(draft, result_path, why);
    store_close(draft);
    ok = ok && file_sync(home->draft_path, why) &&
         (rename(home->draft_path, home->store_path) == 0 ||
          fail_errno(why, "cannot replace %s", home->store_path));
    return remove_draft(home, why) && ok &&
           (home->store = store_open(home->store_path, STORE_DURABLE, why)) != NULL;
}

bool data_dir_open(kv_data_dir *home, const kv_settings *settings, failure *why)
{
    const char *folder = settings->folder;
    *home = (kv_data_dir){.lock_fd = -1,
                          .store_path = string_format(why, "%s/store.mdb", folder),
                          .draft_path = string_format(why, "%s/loading.mdb", folder),
                          .draft_lock_path = string_format(why, "%s/loading.mdb-lock", folder)};
    if (failure_is_set(why) || !make_folder(folder, why) || !file_sync_parent(folder, why) ||
        !lock_folder(home, folder, why) || !remove_draft(home, why)) {
        return false;
    }
    home->store = store_open(home->store_path, STORE_DURABLE, why);
    return home->store != NULL &&
           (settings->load == NULL ||
            (may_replace(home, settings, why) && replace_store(home, settings->load, why)));
}

void data_dir_close(kv_data_dir *home)
{
    store_close(home->store);
    if (home->lock_fd >= 0) {
        close(home->lock_fd);
    }
    free(home->store_path);
    free(home->draft_path);
    free(home->draft_lock_path);
}
