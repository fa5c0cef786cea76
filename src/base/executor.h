/* Threads that take work items off the thread that talks to MPI, which must never block. */
#ifndef BASE_EXECUTOR_H
#define BASE_EXECUTOR_H

#include "base/failure.h"

/* The first member of whatever describes the work. */
typedef struct work_item {
    void (*run)(struct work_item *self);  /* on its queue's thread */
    void (*done)(struct work_item *self); /* afterwards, within executor_collect; or NULL */
    struct work_item *next;
} work_item;

/* Each queue has one thread, which runs its work items in turn. */
typedef enum executor_queue {
    QUEUE_COMPUTE,
    QUEUE_DISK,    /* for work items that mostly wait */
    QUEUE_SHUFFLE, /* for reads and writes that other ranks wait for */
    QUEUE_COUNT
} executor_queue;

typedef struct executor executor;

/* With the compute and disk queues. */
executor *executor_new(failure *why);

/* With the queues whose bits, 1 << queue, are set. */
executor *executor_with_queues(unsigned queues, failure *why);

/* Drains it first. */
void executor_free(executor *threads);

void executor_submit(executor *threads, executor_queue which, work_item *work);

/* Calls `done` for the work items that have run, waiting up to `seconds` for one if none has.
 * Returns whether there were any. */
bool executor_collect(executor *threads, double seconds);

/* Work items that were submitted and are not yet collected. */
size_t executor_backlog(const executor *threads, executor_queue which);

/* Waits for every work item, and collects it. */
void executor_drain(executor *threads);

#endif
