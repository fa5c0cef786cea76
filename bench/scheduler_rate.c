/* Drives the scheduler alone, with ranks that answer at once, and prints its figures as JSON. */
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "sched/scheduler.h"

#define TICK_SECONDS 0.01 /* as in the master */

typedef struct driver {
    scheduler *sched;
    uint32_t ranks;
    event *answers; /* a ring */
    size_t capacity;
    size_t first;
    size_t end;
    uint32_t *assigned; /* each rank's attempt in the coming wave, plus one */
    bool finished;
} driver;

static void answer(driver *self, event happened)
{
    self->answers[self->end++ % self->capacity] = happened;
}

static void answer_wave(driver *self, uint32_t wave)
{
    const event_kind kinds[] = {EVENT_WAVE_ENDED, EVENT_REDUCED, EVENT_PART_SAVED};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        for (uint32_t rank = 0; rank < self->ranks; rank++) {
            if (i == 0 || self->assigned[rank] > 0) {
                answer(self, (event){.kind = kinds[i],
                                     .rank = rank,
                                     .wave = wave,
                                     .attempt = self->assigned[rank] - 1});
            }
        }
    }
    memset(self->assigned, 0, self->ranks * sizeof *self->assigned);
}

static bool step(driver *self, event happened, failure *why)
{
    happened.now = clock_now();
    bool ok = scheduler_step(self->sched, &happened, why);
    for (action next; scheduler_next_action(self->sched, &next);) {
        if (next.kind == ACTION_MAP) {
            answer(self, (event){.kind = EVENT_MAPPED, .rank = next.rank, .request = next.request});
        } else if (next.kind == ACTION_ASSIGN) {
            self->assigned[next.rank] = next.attempt + 1;
        } else if (next.kind == ACTION_WAVE) {
            answer_wave(self, next.wave);
        }
        self->finished |= next.kind == ACTION_FINISH;
    }
    return ok;
}

static bool drive(driver *self, failure *why)
{
    bool ok = true;
    for (double last_tick = 0; ok && !self->finished;) {
        if (self->first == self->end || clock_now() - last_tick >= TICK_SECONDS) {
            last_tick = clock_now();
            ok = step(self, (event){.kind = EVENT_TICK}, why);
        } else {
            ok = step(self, self->answers[self->first++ % self->capacity], why);
        }
    }
    return ok;
}

int main(int argc, char **argv)
{
    int64_t sizes[3];
    for (int i = 0; i < 3; i++) {
        if (argc != 4 || !quantity_parse_int(argv[i + 1], &sizes[i]) || sizes[i] < 0 ||
            sizes[i] > INT32_MAX || sizes[0] < 2) {
            fputs("Usage: scheduler_rate RANKS SPLITS PARTITIONS, with at least 2 ranks\n", stderr);
            return MR_REFUSED;
        }
    }
    failure why = {0};
    uint64_t *weights = array_new((size_t)sizes[1], sizeof *weights, &why);
    sched_config config = {.ranks = (uint32_t)sizes[0],
                           .splits = (uint32_t)sizes[1],
                           .partitions = (uint32_t)sizes[2],
                           .weights = weights,
                           .backups = true};
    driver self = {.sched = scheduler_new(&config, &why),
                   .ranks = config.ranks,
                   .capacity = 16 * (size_t)config.ranks + 1};
    self.answers = array_new(self.capacity, sizeof *self.answers, &why);
    self.assigned = array_new(self.ranks, sizeof *self.assigned, &why);
    double start = clock_now();
    if (self.answers != NULL && self.assigned != NULL && !failure_is_set(&why) &&
        drive(&self, &why)) {
        printf("{\"seconds\": %.6f, \"events\": %zu}\n", clock_now() - start, self.first);
    } else {
        fprintf(stderr, "%s\n", why.message);
    }
    scheduler_free(self.sched);
    free(weights);
    free(self.answers);
    free(self.assigned);
    return (int)why.status;
}
