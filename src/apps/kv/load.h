/* Copying a job's rows into a store. */
#ifndef APPS_KV_LOAD_H
#define APPS_KV_LOAD_H

#include "apps/kv/store.h"

/* Keys and values are stored as `cat` prints them. Refuses a repeated key. This takes many commits,
 * so give it a draft that can be thrown away. */
bool load_result(kv_store *draft, const char *result_path, failure *why);

#endif
