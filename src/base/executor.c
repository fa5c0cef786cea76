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

typedef struct work_list {
    work_item *first;
    work_item *last;
} work_list;

typedef struct work_queue {
    executor *owner;
    pthread_t thread;
    bool started;
    pthread_cond_t has_work;
    work_list waiting;
    work_list finished;
    size_t backlog;
} work_queue;

struct executor {
    pthread_mutex_t lock;
    pthread_cond_t has_finished;
    bool closing;
    work_queue queues[QUEUE_COUNT];
};

static void push(work_list *queue, work_item *work)
{
    work->next = NULL;
    *(queue->first != NULL ? &queue->last->next : &queue->first) = work;
    queue->last = work;
}

static void *run_queue(void *context)
{
    work_queue *queue = context;
    executor *threads = queue->owner;
    pthread_mutex_lock(&threads->lock);
    while (queue->waiting.first != NULL || !threads->closing) {
        work_item *work = queue->waiting.first;
        if (work == NULL) {
            pthread_cond_wait(&queue->has_work, &threads->lock);
            continue;
        }
        queue->waiting.first = work->next;
        pthread_mutex_unlock(&threads->lock);
        work->run(work);
        pthread_mutex_lock(&threads->lock);
        push(&queue->finished, work);
        pthread_cond_signal(&threads->has_finished);
    }
    pthread_mutex_unlock(&threads->lock);
    return NULL;
}

static bool start(work_queue *fresh, size_t stack_size, failure *why)
{
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error == 0) {
        error = pthread_attr_setstacksize(&attributes, stack_size);
        error = error != 0 ? error : pthread_create(&fresh->thread, &attributes, run_queue, fresh);
        pthread_attr_destroy(&attributes);
    }
    fresh->started = error == 0;
    errno = error;
    return fresh->started || fail_errno(why, "cannot start a thread: too little memory (ulimit "
                                             "-v), or too many processes (ulimit -u)");
}

executor *executor_with_queues(unsigned queues, failure *why)
{
    executor *threads = array_new(1, sizeof *threads, why);
    if (threads == NULL) {
        return NULL;
    }
    *threads =
        (executor){.lock = PTHREAD_MUTEX_INITIALIZER, .has_finished = PTHREAD_COND_INITIALIZER};
    for (work_queue *each = threads->queues; each < threads->queues + QUEUE_COUNT; each++) {
        *each = (work_queue){.owner = threads, .has_work = PTHREAD_COND_INITIALIZER};
        unsigned which = (unsigned)(each - threads->queues);
        bool runs_job = (queues & 1U << QUEUE_COMPUTE) != 0 && which != QUEUE_SHUFFLE;
        if ((queues & 1U << which) != 0 &&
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

void executor_drain(executor *threads)
{
    while (executor_backlog(threads, QUEUE_COMPUTE) + executor_backlog(threads, QUEUE_DISK) +
               executor_backlog(threads, QUEUE_SHUFFLE) >
           0) {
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
    for (work_queue *each = threads->queues; each < threads->queues + QUEUE_COUNT; each++) {
        if (each->started) {
            pthread_cond_signal(&each->has_work);
            pthread_join(each->thread, NULL);
        }
    }
    free(threads);
}

void executor_submit(executor *threads, executor_queue which, work_item *work)
{
    work_queue *queue = &threads->queues[which];
    queue->backlog++;
    pthread_mutex_lock(&threads->lock);
    push(&queue->waiting, work);
    pthread_mutex_unlock(&threads->lock);
    pthread_cond_signal(&queue->has_work);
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
        waits = waits && threads->queues[i].finished.first == NULL;
    }
    if (waits) {
        struct timespec deadline = time_after(seconds);
        pthread_cond_timedwait(&threads->has_finished, &threads->lock, &deadline);
    }
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        finished[i] = threads->queues[i].finished.first;
        threads->queues[i].finished.first = NULL;
    }
    pthread_mutex_unlock(&threads->lock);

    bool any = false;
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        for (work_item *work = finished[i], *next = NULL; work != NULL; work = next) {
            next = work->next;
            threads->queues[i].backlog--;
            if (work->done != NULL) {
                work->done(work);
            }
            any = true;
        }
    }
    return any;
}

size_t executor_backlog(const executor *threads, executor_queue which)
{
    return threads->queues[which].backlog;
}
