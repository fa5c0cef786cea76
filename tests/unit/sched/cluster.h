/* A model of a cluster, whose workers act as src/worker does, on a simulated clock. */
#ifndef TESTS_UNIT_SCHED_CLUSTER_H
#define TESTS_UNIT_SCHED_CLUSTER_H

#include "support.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/random.h"
#include "sched/state.h"

#define require(world, condition)                                                                  \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            ck_abort_msg("seed %" PRIu64 " at %.3f s: %s", (world)->plan.seed, (world)->now,       \
                         #condition);                                                              \
        }                                                                                          \
    } while (0)

typedef struct schedule {
    uint64_t seed;
    sched_config config;
    uint32_t copies; /* with locality, how many ranks hold each site */
    double map_seconds;
    double reduce_seconds;
    double latency;
    double tick;
    double slow_factor; /* of the last rank; 0 if it is as fast as the rest */

    /* Chances, for each task or message. */
    double failure_rate;
    double delay_rate;
    double duplicate_rate;
    double hang_rate;
    uint32_t hangs; /* at most so many */

    uint32_t deaths;
    double horizon; /* deaths and the stop come before this */
    bool stops;
    bool resumes;
} schedule;

typedef enum happening_kind {
    REQUEST_ARRIVES,
    LOSS_IS_HEARD,
    ANSWER_ARRIVES,
    COMPUTE_ENDS,
    SYNC_ENDS,
    WAVE_ENDS,
    RANK_DIES
} happening_kind;

typedef struct happening {
    double time;
    uint64_t sequence;
    happening_kind kind;
    uint32_t rank;
    union {
        action request;
        event answer;
    };
} happening;

/* A thread's work items, the running one first. */
typedef struct work_queue {
    action work_items[MOST_ATTEMPTS_ON_RANK + MOST_REQUESTS];
    uint32_t count;
} work_queue;

typedef struct model_rank {
    bool dead;
    bool given_up;
    double inbound; /* messages keep their order: none arrives before these */
    double outbound;
    uint32_t next_request;
    uint32_t last_segment;
    work_queue compute;
    work_queue disk;
    uint32_t buffers_used;
    bool is_receiving;
    action assign;
    uint32_t wave; /* 0 outside one */

    /* What it would send in a wave: the sum of the marks of the splits that it holds. */
    uint64_t holds;
} model_rank;

typedef struct model_segment {
    uint64_t marks;
    uint32_t rank;
    bool named;
    bool sealed;
    bool dropped;
    bool accepted;
} model_segment;

typedef struct model_wave {
    uint32_t awaited;
    uint64_t marks;
} model_wave;

enum {
    MOST_WAVES = 4096
};

typedef struct cluster {
    schedule plan;
    uint64_t random;
    double now;
    happening *agenda; /* a heap, the earliest first */
    size_t agenda_count;
    size_t agenda_capacity;
    uint64_t sequence;

    model_rank *ranks;
    model_segment *segments;
    size_t segment_limit;
    model_wave *waves;
    bool *cancelled; /* by attempt */
    uint64_t all_marks;
    uint32_t hangs;
    uint32_t *map_failures;
    uint32_t *reduce_failures;
} cluster;

/* Sums of these are equal only where the same splits count equally often. */
static inline uint64_t mark_of(uint32_t split)
{
    uint64_t state = split;
    return random_next(&state);
}

static inline double uniform(cluster *world)
{
    return (double)(random_next(&world->random) >> 11) * 0x1p-53;
}

static inline bool chance(cluster *world, double rate)
{
    return rate > 0 && uniform(world) < rate;
}

static inline bool is_earlier(const happening *a, const happening *b)
{
    return a->time != b->time ? a->time < b->time : a->sequence < b->sequence;
}

static inline void expect(cluster *world, happening next)
{
    happening *heap = world->agenda = array_grow(world->agenda, &world->agenda_capacity,
                                                 world->agenda_count + 1, sizeof next, &cause);
    assert_quietly(heap != NULL);
    next.sequence = world->sequence++;
    size_t place = world->agenda_count++;
    for (; place > 0 && is_earlier(&next, &heap[(place - 1) / 2]); place = (place - 1) / 2) {
        heap[place] = heap[(place - 1) / 2];
    }
    heap[place] = next;
}

static inline happening take_earliest(cluster *world)
{
    happening *heap = world->agenda;
    happening first = heap[0];
    happening last = heap[--world->agenda_count];
    size_t place = 0;
    for (size_t child = 1; child < world->agenda_count; child = 2 * place + 1) {
        child += child + 1 < world->agenda_count && is_earlier(&heap[child + 1], &heap[child]);
        if (!is_earlier(&heap[child], &last)) {
            break;
        }
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = last;
    return first;
}

static inline double arrival(cluster *world, double *channel)
{
    double delay = world->plan.latency * (1 + uniform(world));
    delay += chance(world, world->plan.delay_rate) ? 4 * uniform(world) : 0;
    return *channel = fmax(*channel, world->now + delay);
}

static inline void send_to_rank(cluster *world, uint32_t rank, happening_kind kind, action request)
{
    if (!world->ranks[rank].given_up) {
        double time = arrival(world, &world->ranks[rank].inbound);
        expect(world, (happening){.time = time, .kind = kind, .rank = rank, .request = request});
    }
}

static inline void send_to_master(cluster *world, event answer)
{
    happening sent = {.time = arrival(world, &world->ranks[answer.rank].outbound),
                      .kind = ANSWER_ARRIVES,
                      .answer = answer};
    expect(world, sent);
    if (chance(world, world->plan.duplicate_rate)) {
        sent.time += 3 * uniform(world) * uniform(world);
        expect(world, sent);
    }
}

#endif
