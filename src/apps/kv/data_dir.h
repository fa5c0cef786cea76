/* The folder that holds a store: owning it, and replacing its store by a loaded one. */
#ifndef APPS_KV_DATA_DIR_H
#define APPS_KV_DATA_DIR_H

#include "apps/kv/settings.h"
#include "apps/kv/store.h"

typedef struct kv_data_dir {
    int lock_fd;
    char *store_path;
    char *draft_path;
    char *draft_lock_path;
    kv_store *store;
} kv_data_dir;

/* Makes the folder if need be, and does any load. Close it even if this fails. */
bool data_dir_open(kv_data_dir *dir, const kv_settings *settings, failure *why);
void data_dir_close(kv_data_dir *dir);

bool data_dir_count_keys(kv_store *store, uint64_t *count, failure *why);

#endif
