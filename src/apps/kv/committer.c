#include "apps/kv/committer.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/notes.h"

static const double SECONDS_BETWEEN_WARNINGS = 10;
static const double SECONDS_BETWEEN_FAILED_FOLDS = 1;

typedef struct batch_queue {
    kv_batch *first;
    kv_batch *last;
} batch_queue;

struct kv_committer {
    kv_store *store;
    pthread_t thread;
    int event_fd;
    double next_warning;
    double next_fold;

    pthread_mutex_t lock; /* over what follows */
    pthread_cond_t has_work;
    batch_queue waiting;
    batch_queue finished;
    bool stopping;
};

static void queue_join(batch_queue *queue, batch_queue more)
{
    *(queue->first == NULL ? &queue->first : &queue->last->next) = more.first;
    queue->last = more.last;
}

static batch_queue queue_take(batch_queue *queue)
{
    batch_queue taken = *queue;
    *queue = (batch_queue){0};
    return taken;
}

static void apply_batch(kv_txn *txn, void *context)
{
    kv_batch *batch = context;
    buffer_clear(&batch->replies);
    batch->is_discarded = false;
    if (batch->caller->multi.state != MULTI_COMMITTING) {
        command_run_all(batch->requests, txn, batch->caller, &batch->replies, SIZE_MAX);
    } else if (!command_run_multi(txn, batch->caller, &batch->replies) && txn->error == 0) {
        batch->is_discarded = true;
        txn->error = ECANCELED;
    }
}

static void apply_group(kv_txn *txn, void *context)
{
    for (kv_batch *batch = context; batch != NULL; batch = batch->next) {
        apply_batch(txn, batch);
    }
}

static void warn(kv_committer *committer, const failure *why)
{
    if (clock_now() >= committer->next_warning) {
        say("warning: cannot write to the store: %s", why->message);
        committer->next_warning = clock_now() + SECONDS_BETWEEN_WARNINGS;
    }
}

static void reject(kv_committer *committer, kv_batch *batch, const failure *why)
{
    if (batch->is_discarded) {
        return;
    }
    warn(committer, why);
    buffer_clear(&batch->replies);
    for (size_t i = 0; i < batch->count; i++) {
        resp_put_error(&batch->replies, "ERR cannot write to the store: %s", why->message);
    }
}

static void commit(kv_committer *committer, kv_batch *group)
{
    failure why = {0};
    if (store_write(committer->store, apply_group, group, &why)) {
        return;
    }
    if (group->next == NULL) {
        reject(committer, group, &why);
        return;
    }
    /* One client's value that does not fit must not fail the others. */
    for (kv_batch *batch = group; batch != NULL; batch = batch->next) {
        failure_clear(&why);
        if (!store_write(committer->store, apply_batch, batch, &why)) {
            reject(committer, batch, &why);
        }
    }
}

static void fold_write_log(kv_committer *committer)
{
    failure why = {0};
    if (clock_now() >= committer->next_fold && !store_fold_if_full(committer->store, &why)) {
        warn(committer, &why);
        committer->next_fold = clock_now() + SECONDS_BETWEEN_FAILED_FOLDS;
    }
}

/* Empty when it is time to stop. */
static batch_queue await_group(kv_committer *committer)
{
    pthread_mutex_lock(&committer->lock);
    while (committer->waiting.first == NULL && !committer->stopping) {
        pthread_cond_wait(&committer->has_work, &committer->lock);
    }
    batch_queue group = committer->stopping ? (batch_queue){0} : queue_take(&committer->waiting);
    pthread_mutex_unlock(&committer->lock);
    return group;
}

static void finish_group(kv_committer *committer, batch_queue group)
{
    pthread_mutex_lock(&committer->lock);
    queue_join(&committer->finished, group);
    pthread_mutex_unlock(&committer->lock);
    eventfd_write(committer->event_fd, 1); /* fails only if it is readable already */
}

static void *run(void *context)
{
    kv_committer *committer = context;
    for (batch_queue group; (group = await_group(committer)).first != NULL;) {
        commit(committer, group.first);
        finish_group(committer, group);
        fold_write_log(committer);
    }
    return NULL;
}

static void release(kv_committer *committer)
{
    close(committer->event_fd);
    pthread_cond_destroy(&committer->has_work);
    pthread_mutex_destroy(&committer->lock);
    free(committer);
}

kv_committer *committer_start(kv_store *store, failure *why)
{
    kv_committer *committer = array_new(1, sizeof *committer, why);
    if (committer == NULL) {
        return NULL;
    }
    *committer = (kv_committer){.store = store,
                                .event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .has_work = PTHREAD_COND_INITIALIZER};
    int code =
        committer->event_fd < 0 ? errno : pthread_create(&committer->thread, NULL, run, committer);
    if (code != 0) {
        failure_set(why, MR_FAILED, code, "cannot start the thread that writes");
        release(committer);
        return NULL;
    }
    return committer;
}

void committer_stop(kv_committer *committer)
{
    if (committer == NULL) {
        return;
    }
    pthread_mutex_lock(&committer->lock);
    committer->stopping = true;
    pthread_mutex_unlock(&committer->lock);
    pthread_cond_signal(&committer->has_work);
    pthread_join(committer->thread, NULL);
    release(committer);
}

void committer_submit(kv_committer *committer, kv_batch *batch)
{
    batch->next = NULL;
    batch->is_discarded = false;
    pthread_mutex_lock(&committer->lock);
    queue_join(&committer->waiting, (batch_queue){batch, batch});
    pthread_mutex_unlock(&committer->lock);
    pthread_cond_signal(&committer->has_work);
}

int committer_event_fd(const kv_committer *committer)
{
    return committer->event_fd;
}

kv_batch *committer_collect(kv_committer *committer)
{
    eventfd_read(committer->event_fd, &(eventfd_t){0});
    pthread_mutex_lock(&committer->lock);
    kv_batch *finished = queue_take(&committer->finished).first;
    pthread_mutex_unlock(&committer->lock);
    return finished;
}
