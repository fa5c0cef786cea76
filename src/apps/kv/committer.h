/* The thread that writes. All that arrives during one commit shares the next. */
#ifndef APPS_KV_COMMITTER_H
#define APPS_KV_COMMITTER_H

#include "apps/kv/commands.h"
#include "apps/kv/store.h"
#include "base/buffer.h"

/* One connection's consecutive writes, or its transaction. It is the committer's from submission
 * until collection. */
typedef struct kv_batch {
    mr_bytes requests; /* as they were sent, and known to be valid */
    size_t count;      /* of the replies that are due */
    kv_caller *caller; /* if it is MULTI_COMMITTING, its transaction stands for `requests` */
    bool is_discarded; /* the transaction undid itself, and `replies` says why */
    buffer replies;
    void *owner;
    struct kv_batch *next;
} kv_batch;

typedef struct kv_committer kv_committer;

kv_committer *committer_start(kv_store *store, failure *why);

/* Finishes the commit under way, and drops the batches that wait. */
void committer_stop(kv_committer *committer);

void committer_submit(kv_committer *committer, kv_batch *batch);

/* Becomes readable when there are batches to collect. */
int committer_event_fd(const kv_committer *committer);

/* The list of batches that have their replies. */
kv_batch *committer_collect(kv_committer *committer);

#endif
