#include "apps/crawl/pool.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "base/array.h"
#include "base/clock.h"

/* How long a signal or the time limit may go unnoticed. */
#define POLL_SECONDS 0.1

typedef struct pool {
    crawl *state;
    pthread_mutex_t lock; /* over all of `state` */
    pthread_cond_t changed;
} pool;

typedef struct fetch_thread {
    pool *shared;
    uint32_t number;
    pthread_t thread;
    fetcher *client;
    bool is_fetching;
    buffer report;
    failure why;
} fetch_thread;

static void wait_for_change(pool *shared, double seconds)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    long nanoseconds = until.tv_nsec + (long)(fmin(seconds, POLL_SECONDS) * 1e9);
    until.tv_sec += nanoseconds / 1000000000;
    until.tv_nsec = nanoseconds % 1000000000;
    pthread_cond_timedwait(&shared->changed, &shared->lock, &until);
}

static void begin_or_wait(fetch_thread *self)
{
    fetch_request request;
    double now = clock_now();
    double ready_at = 0;
    frontier *front = self->shared->state->front;
    if (frontier_take(front, self->number, now, &request, &ready_at)) {
        self->is_fetching = fetcher_begin(self->client, &request, &self->why);
    } else if (!frontier_is_finished(front)) {
        wait_for_change(self->shared, ready_at - now);
    }
}

/* The slow part, without the lock. Returns whether there is a report. */
static bool await_report(fetch_thread *self, page_report *report)
{
    fetch_reply *reply = fetcher_next(self->client, POLL_SECONDS, &self->why);
    if (reply == NULL) {
        return false;
    }
    buffer_clear(&self->report);
    bool ok = page_make_report(reply, self->shared->state->config, &self->report, &self->why);
    fetch_reply_free(reply);
    cursor in = cursor_over(buffer_bytes(&self->report));
    return ok && page_read_report(&in, report, &self->why);
}

static void continue_fetching(fetch_thread *self)
{
    pool *shared = self->shared;
    page_report report;
    pthread_mutex_unlock(&shared->lock);
    bool has_report = await_report(self, &report);
    pthread_mutex_lock(&shared->lock);
    if (has_report) {
        self->is_fetching = false;
        frontier_report(shared->state->front, self->number, &report, clock_now());
        pthread_cond_broadcast(&shared->changed);
    }
}

static void *work(void *context)
{
    fetch_thread *self = context;
    crawl *state = self->shared->state;
    pthread_mutex_lock(&self->shared->lock);
    for (crawl_poll(state); !frontier_is_finished(state->front); crawl_poll(state)) {
        if (self->is_fetching) {
            continue_fetching(self);
        } else {
            begin_or_wait(self);
        }
        if (failure_is_set(&self->why)) {
            fail_as(&state->why, &self->why);
        }
    }
    pthread_cond_broadcast(&self->shared->changed);
    pthread_mutex_unlock(&self->shared->lock);
    return NULL;
}

/* Returns how many threads there are to wait for, the caller's included. */
static uint32_t start_threads(pool *shared, fetch_thread *threads)
{
    crawl *state = shared->state;
    uint32_t count = 0;
    for (; count < state->config->transfers; count++) {
        fetch_thread *each = &threads[count];
        each->shared = shared;
        each->number = count;
        each->client = fetcher_new(state->config, 1, &state->why);
        if (each->client == NULL) {
            break;
        }
        errno = count > 0 ? pthread_create(&each->thread, NULL, work, each) : 0;
        if (errno != 0) {
            fail_errno(&state->why, "cannot start a thread (see --transfers)");
            break;
        }
    }
    return count;
}

static bool make_condition(pthread_cond_t *condition, failure *why)
{
    pthread_condattr_t attributes;
    int error = pthread_condattr_init(&attributes);
    if (error == 0) {
        error = pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
        error = error != 0 ? error : pthread_cond_init(condition, &attributes);
        pthread_condattr_destroy(&attributes);
    }
    errno = error;
    return error == 0 || fail_errno(why, "cannot prepare the threads");
}

bool pool_fetch_all(crawl *state)
{
    pool shared = {.state = state, .lock = PTHREAD_MUTEX_INITIALIZER};
    fetch_thread *threads = array_new(state->config->transfers, sizeof *threads, &state->why);
    if (threads == NULL || !make_condition(&shared.changed, &state->why)) {
        free(threads);
        return false;
    }
    pthread_mutex_lock(&shared.lock);
    uint32_t count = start_threads(&shared, threads);
    pthread_mutex_unlock(&shared.lock);
    if (count > 0) {
        work(&threads[0]);
    }
    for (uint32_t i = 0; i < state->config->transfers; i++) {
        if (i > 0 && i < count) {
            pthread_join(threads[i].thread, NULL);
        }
        fetcher_free(threads[i].client);
        buffer_free(&threads[i].report);
    }
    free(threads);
    pthread_cond_destroy(&shared.changed);
    pthread_mutex_destroy(&shared.lock);
    return !failure_is_set(&state->why);
}
