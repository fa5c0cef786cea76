#include "sched/state.h"

#include "base/array.h"

void sched_act(scheduler *sched, action next)
{
    if (!sched->ended) {
        (void)ARRAY_APPEND(sched->actions, sched->action_count, sched->action_capacity, next,
                           &sched->why);
    }
}

void sched_end(scheduler *sched, action_kind kind, uint32_t task)
{
    sched_act(sched, (action){.kind = kind, .task = task});
    sched->ended = true;
}

void queue_push(task_queue *queue, uint32_t *successors, uint32_t task, bool at_front)
{
    successors[task] = at_front ? queue->first : SCHED_NONE;
    if (queue->first == SCHED_NONE) {
        *queue = (task_queue){task, task};
    } else if (at_front) {
        queue->first = task;
    } else {
        successors[queue->last] = task;
        queue->last = task;
    }
}

uint32_t queue_pop(task_queue *queue, const uint32_t *successors)
{
    uint32_t task = queue->first;
    queue->first = successors[task];
    return task;
}

bool rank_may_work(const scheduler *sched, uint32_t rank)
{
    return !sched->ranks[rank].lost && !sched->stopping &&
           (rank != 0 || sched->config.master_works || sched->live_ranks == 1);
}

uint32_t rank_receive_buffers_used(const rank_state *rank)
{
    uint32_t used = 0;
    for (uint32_t i = 0; i < rank->attempt_count; i++) {
        used += rank->attempts[i].phase != ATTEMPT_SYNCING;
    }
    return used;
}

bool rank_is_too_slow(const scheduler *sched, uint32_t rank, const pace *usual, uint32_t idle)
{
    const lag *slowness = &sched->ranks[rank].slowness;
    if (!sched->config.backups || !lag_is_significant(slowness)) {
        return false;
    }
    /* If the others have gone quiet for as long as it would take, it is the best there is. */
    double its_time = slowness->factor * usual->usual_seconds;
    return (usual->count == 0 || sched->now - sched->last_progress < its_time) &&
           sched->now - sched->last_progress < slowness->seconds &&
           idle < slowness->factor * (sched->live_ranks - 1);
}

bool rank_defers_retry(const scheduler *sched, uint32_t rank, const pace *usual, uint32_t able)
{
    uint32_t working = able - !sched->config.master_works;
    return working > 1 && sched->now - sched->ranks[rank].failed_at < pace_time_limit(usual, 0);
}
