/* What a rank of the model cluster does with its requests. */
#ifndef TESTS_UNIT_SCHED_MODEL_WORKER_H
#define TESTS_UNIT_SCHED_MODEL_WORKER_H

#include "cluster.h"

static inline uint32_t site_of_split(const void *context, uint32_t split)
{
    return split % ((const schedule *)context)->config.locality.sites;
}

static inline bool holds_site(const void *context, uint32_t rank, uint32_t site)
{
    const schedule *plan = context;
    uint32_t ranks = plan->config.ranks;
    return (rank + ranks - site % ranks) % ranks < plan->copies;
}

static inline bool is_unwanted(const cluster *world, const action *work_item)
{
    return work_item->kind == ACTION_ASSIGN ? world->cancelled[work_item->attempt]
                                            : world->segments[work_item->segment].dropped;
}

/* A running work item never notices that it is unwanted, which is the worst that a job can do. */
static inline void start_work_item(cluster *world, uint32_t rank, happening_kind ending)
{
    const schedule *plan = &world->plan;
    const model_rank *self = &world->ranks[rank];
    const action *work_item =
        ending == SYNC_ENDS ? self->disk.work_items : self->compute.work_items;
    double seconds = work_item->kind == ACTION_ASSIGN ? plan->reduce_seconds : plan->map_seconds;
    seconds *= 0.8 + 0.4 * uniform(world);
    seconds *= ending == SYNC_ENDS || work_item->task == SCHED_NONE ? 0.1 : 1;
    if (ending == COMPUTE_ENDS && rank + 1 == plan->config.ranks && plan->slow_factor > 0) {
        seconds *= plan->slow_factor;
    }
    seconds *= chance(world, plan->delay_rate) ? 30 * uniform(world) : 1;
    if (world->hangs < plan->hangs && chance(world, plan->hang_rate)) {
        world->hangs++;
        return;
    }
    seconds = is_unwanted(world, work_item) ? 0 : seconds;
    expect(world, (happening){.time = world->now + seconds, .kind = ending, .rank = rank});
}

static inline work_queue *queue_of(cluster *world, uint32_t rank, happening_kind ending)
{
    return ending == SYNC_ENDS ? &world->ranks[rank].disk : &world->ranks[rank].compute;
}

static inline void submit(cluster *world, uint32_t rank, happening_kind ending, action work_item)
{
    work_queue *thread = queue_of(world, rank, ending);
    require(world, thread->count < COUNT_OF(thread->work_items));
    thread->work_items[thread->count++] = work_item;
    if (thread->count == 1) {
        start_work_item(world, rank, ending);
    }
}

static inline void drop_segment(cluster *world, model_segment *segment)
{
    if (segment->named && !segment->dropped) {
        segment->dropped = true;
        world->ranks[segment->rank].holds -= segment->marks;
    }
}

static inline void end_map(cluster *world, action request)
{
    model_segment *segment = &world->segments[request.segment];
    if (!segment->dropped && chance(world, world->plan.failure_rate)) {
        drop_segment(world, segment);
        world
            ->map_failures[request.task != SCHED_NONE ? request.task : world->plan.config.splits]++;
    }
    if (!segment->dropped) {
        require(world, !segment->sealed);
        uint64_t mark = request.task != SCHED_NONE ? mark_of(request.task) : 0;
        segment->marks += mark;
        segment->sealed = request.seal;
        world->ranks[request.rank].holds += mark;
    }
    send_to_master(world, (event){.kind = segment->dropped ? EVENT_MAP_FAILED : EVENT_MAPPED,
                                  .rank = request.rank,
                                  .request = request.request});
}

static inline bool end_reduce_step(cluster *world, action request, event_kind success)
{
    event answer = {.kind = success, .rank = request.rank, .attempt = request.attempt};
    if (world->cancelled[request.attempt]) {
        answer.kind = EVENT_REDUCE_DROPPED;
    } else if (chance(world, world->plan.failure_rate)) {
        answer.kind = EVENT_REDUCE_FAILED;
        world->reduce_failures[request.task]++;
    }
    send_to_master(world, answer);
    return answer.kind == success;
}

static inline void end_work_item(cluster *world, uint32_t rank, happening_kind ending)
{
    work_queue *thread = queue_of(world, rank, ending);
    action work_item = thread->work_items[0];
    memmove(thread->work_items, thread->work_items + 1, --thread->count * sizeof work_item);
    if (ending == SYNC_ENDS) {
        end_reduce_step(world, work_item, EVENT_PART_SAVED);
    } else if (work_item.kind != ACTION_ASSIGN) {
        end_map(world, work_item);
    } else {
        world->ranks[rank].buffers_used--;
        if (end_reduce_step(world, work_item, EVENT_REDUCED)) {
            submit(world, rank, SYNC_ENDS, work_item);
        }
    }
    if (thread->count > 0) {
        start_work_item(world, rank, ending);
    }
}

static inline void on_map_request(cluster *world, action request)
{
    const schedule *plan = &world->plan;
    model_rank *self = &world->ranks[request.rank];
    model_segment *segment = &world->segments[request.segment];
    require(world, request.request == self->next_request++);
    /* A store knows only its last segment again. */
    require(world, !segment->named || self->last_segment == request.segment);
    require(world, request.task == SCHED_NONE || plan->config.locality.sites == 0 ||
                       holds_site(plan, request.rank, site_of_split(plan, request.task)));
    require(world, !request.isolate || (request.seal && !segment->named));
    if (!segment->named) {
        segment->named = true;
        segment->rank = request.rank;
        self->holds += segment->marks; /* those of a saved one */
    }
    self->last_segment = request.segment;
    submit(world, request.rank, COMPUTE_ENDS, request);
}

/* The wave can end only once every rank has joined it, each with what it then holds. */
static inline void join_wave(cluster *world, uint32_t rank, action request)
{
    model_wave *wave = &world->waves[request.wave];
    require(world, world->ranks[rank].wave == 0);
    world->ranks[rank].wave = request.wave;
    wave->marks += world->ranks[rank].holds;
    if (--wave->awaited > 0) {
        return;
    }
    require(world, wave->marks == world->all_marks);
    for (uint32_t each = 0; each < world->plan.config.ranks; each++) {
        double seconds = world->plan.reduce_seconds * (0.1 + 0.1 * uniform(world));
        expect(world, (happening){.time = world->now + seconds,
                                  .kind = WAVE_ENDS,
                                  .rank = each,
                                  .request = request});
    }
}

static inline void leave_wave(cluster *world, uint32_t rank, uint32_t wave)
{
    model_rank *self = &world->ranks[rank];
    if (self->wave != wave) {
        return;
    }
    self->wave = 0;
    send_to_master(world, (event){.kind = EVENT_WAVE_ENDED,
                                  .rank = rank,
                                  .wave = wave,
                                  .attempt = self->is_receiving ? self->assign.attempt : SCHED_NONE,
                                  .bytes = 1000});
    if (self->is_receiving) {
        self->is_receiving = false;
        submit(world, rank, COMPUTE_ENDS, self->assign);
    }
}

static inline void abandon_wave(cluster *world, uint32_t rank)
{
    model_rank *self = &world->ranks[rank];
    self->wave = 0;
    if (self->is_receiving) {
        self->is_receiving = false;
        self->buffers_used--;
        world->cancelled[self->assign.attempt] = true;
        end_reduce_step(world, self->assign, EVENT_REDUCED);
    }
}

static inline void on_request(cluster *world, uint32_t rank, action request)
{
    model_rank *self = &world->ranks[rank];
    if (request.kind == ACTION_DROP) {
        require(world, self->wave == 0 || world->segments[request.segment].dropped);
        drop_segment(world, &world->segments[request.segment]);
    } else if (request.kind == ACTION_ASSIGN) {
        require(world, !self->is_receiving && self->buffers_used++ < SCHED_RECEIVE_BUFFERS);
        self->is_receiving = true;
        self->assign = request;
    } else if (request.kind == ACTION_WAVE) {
        join_wave(world, rank, request);
    } else if (request.kind == ACTION_CANCEL) {
        world->cancelled[request.attempt] = true;
    } else {
        on_map_request(world, request);
    }
}

#endif
