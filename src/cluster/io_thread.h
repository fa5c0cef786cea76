/* A thread for one recurring piece of I/O, so that a stalled file system or a blocked standard
 * error stops no heartbeat, and a long commit stops no lease. */
#ifndef CLUSTER_IO_THREAD_H
#define CLUSTER_IO_THREAD_H

#include "base/executor.h"

/* The first member of the struct that `perform` works on. */
typedef struct io_thread {
    work_item work;
    executor *thread;
} io_thread;

static inline void io_thread_on_done(work_item *work)
{
    (void)work;
}

static inline bool io_thread_open(io_thread *self, void (*perform)(work_item *), failure *why)
{
    *self = (io_thread){{.run = perform, .done = io_thread_on_done},
                        executor_with_queues(1U << QUEUE_DISK, why)};
    return self->thread != NULL;
}

/* Never waits. */
static inline bool io_thread_is_idle(io_thread *self)
{
    return executor_backlog(self->thread, QUEUE_DISK) == 0 || executor_collect(self->thread, 0);
}

static inline void io_thread_start(io_thread *self)
{
    executor_submit(self->thread, QUEUE_DISK, &self->work);
}

#endif
