#include "base/executor.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "base/array.h"
#include "base/quantity.h"

/* As much as a main thread has: the job's own code runs here. */
#define STACK_SIZE (8 * MIB)
/* For threads that run none of it, to spare address space. */
#define SMALL_STACK_SIZE (512 * KIB)

typedef struct work_item_queue {
    work_item *first;
    work_item *last;
} work_item_queue;

typedef struct lane {
    executor *owner;
    pthread_t thread;
    bool started;
    pthread_cond_t has_work;
    work_item_queue waiting;
    work_item_queue finished;
    size_t backlog;
} lane;

struct executor {
    pthread_mutex_t lock;
    pthread_cond_t has_finished;
    bool closing;
    lane lanes[QUEUE_COUNT];
};

static void push(work_item_queue *queue, work_item *work)
{
    work->next = NULL;
    *(queue->first != NULL ? &queue->last->next : &queue->first) = work;
    queue->last = work;
}

static void *serve(void *context)
{
    lane *mine = context;
    executor *threads = mine->owner;
    pthread_mutex_lock(&threads->lock);
    while (mine->waiting.first != NULL || !threads->closing) {
        work_item *work = mine->waiting.first;
        if (work == NULL) {
            pthread_cond_wait(&mine->has_work, &threads->lock);
            continue;
        }
        mine->waiting.first = work->next;
        pthread_mutex_unlock(&threads->lock);
        work->run(work);
        pthread_mutex_lock(&threads->lock);
        push(&mine->finished, work);
        pthread_cond_signal(&threads->has_finished);
    }
    pthread_mutex_unlock(&threads->lock);
    return NULL;
}

static bool start(lane *fresh, size_t stack_size, failure *why)
{
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error == 0) {
        error = pthread_attr_setstacksize(&attributes, stack_size);
        error = error != 0 ? error : pthread_create(&fresh->thread, &attributes, serve, fresh);
        pthread_attr_destroy(&attributes);
    }
    fresh->started = error == 0;
    errno = error;
    return fresh->started || fail_errno(why, "cannot start a thread: too little memory (ulimit "
                                             "-v), or too many processes (ulimit -u)");
}

executor *executor_with_queues(unsigned lanes, failure *why)
{
    executor *threads = array_new(1, sizeof *threads, why);
    if (threads == NULL) {
        return NULL;
    }
    *threads =
        (executor){.lock = PTHREAD_MUTEX_INITIALIZER, .has_finished = PTHREAD_COND_INITIALIZER};
    for (lane *each = threads->lanes; each < threads->lanes + QUEUE_COUNT; each++) {
        *each = (lane){.owner = threads, .has_work = PTHREAD_COND_INITIALIZER};
        unsigned which = (unsigned)(each - threads->lanes);
        bool runs_job = (lanes & 1U << QUEUE_COMPUTE) != 0 && which != QUEUE_SHUFFLE;
        if ((lanes & 1U << which) != 0 &&
            !start(each, runs_job ? STACK_SIZE : SMALL_STACK_SIZE, why)) {
            executor_free(threads);
            return NULL;
        }
    }
    return threads;
}

executor *executor_new(failure *why)
{
    return executor_with_queues(1U << QUEUE_COMPUTE | 1U << QUEUE_DISK, why);
}

static bool has_backlog(const executor *threads)
{
    size_t work_items = 0;
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        work_items += threads->lanes[i].backlog;
    }
    return work_items > 0;
}

void executor_drain(executor *threads)
{
    while (has_backlog(threads)) {
        executor_collect(threads, 1);
    }
}

void executor_free(executor *threads)
{
    if (threads == NULL) {
        return;
    }
    executor_drain(threads);
    pthread_mutex_lock(&threads->lock);
    threads->closing = true;
    pthread_mutex_unlock(&threads->lock);
    for (lane *each = threads->lanes; each < threads->lanes + QUEUE_COUNT; each++) {
        if (each->started) {
            pthread_cond_signal(&each->has_work);
            pthread_join(each->thread, NULL);
        }
    }
    free(threads);
}

void executor_submit(executor *threads, executor_queue which, work_item *work)
{
    lane *config = &threads->lanes[which];
    config->backlog++;
    pthread_mutex_lock(&threads->lock);
    push(&config->waiting, work);
    pthread_mutex_unlock(&threads->lock);
    pthread_cond_signal(&config->has_work);
}

static struct timespec time_after(double seconds)
{
    const long billion = 1000000000;
    struct timespec moment;
    clock_gettime(CLOCK_REALTIME, &moment);
    long nanoseconds = moment.tv_nsec + (long)(seconds * (double)billion);
    return (struct timespec){moment.tv_sec + nanoseconds / billion, nanoseconds % billion};
}

bool executor_collect(executor *threads, double seconds)
{
    work_item *finished[QUEUE_COUNT];
    pthread_mutex_lock(&threads->lock);
    bool waits = seconds > 0;
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        waits = waits && threads->lanes[i].finished.first == NULL;
    }
    if (waits) {
        struct timespec deadline = time_after(seconds);
        pthread_cond_timedwait(&threads->has_finished, &threads->lock, &deadline);
    }
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        finished[i] = threads->lanes[i].finished.first;
        threads->lanes[i].finished.first = NULL;
    }
    pthread_mutex_unlock(&threads->lock);

    bool any = false;
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        for (work_item *work = finished[i], *next = NULL; work != NULL; work = next) {
            next = work->next;
            threads->lanes[i].backlog--;
            work->done(work);
            any = true;
        }
    }
    return any;
}

size_t executor_backlog(const executor *threads, executor_queue which)
{
    return threads->lanes[which].backlog;
}
