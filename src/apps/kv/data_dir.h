/* The folder that holds a store: owning it, and replacing its store by a loaded one. */
#ifndef APPS_KV_DATA_DIR_H
#define APPS_KV_DATA_DIR_H

#include "apps/kv/settings.h"
#include "apps/kv/store.h"

typedef struct kv_home {
    int lock_fd;
    char *store_path;
    char *draft_path;
    char *draft_lock_path;
    kv_store *store;
} kv_home;

/* Makes the folder if need be, and does any load. Close it even if this fails. */
bool home_open(kv_home *home, const kv_settings *settings, failure *why);
void home_close(kv_home *home);

bool home_count_keys(kv_store *store, uint64_t *count, failure *why);

#endif
