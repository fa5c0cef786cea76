/* A file is committed only if every attempt that was sent to write to it has answered. A rank that
 * is lost or silent may wake at any time, so the others then write another file without it. */
#include "master/state.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"

#define TICK_SECONDS 0.01
/* How long a cancelled attempt may take to answer, unless the step took longer. */
#define GRACE_SECONDS 1.0

typedef struct assembler {
    uint32_t unanswered;
    bool is_left_out;
} assembler;

commit_request one_file_request(master *self, failure *why)
{
    return (commit_request){.schema = job_result_schema(master_last_stage(self)),
                            .arrays = master_last_stage(self)->result_arrays,
                            .parts = self->chain.state.rows.parts,
                            .part_count = self->chain.state.rows.count,
                            .memory = self->config->memory.work,
                            .json = inputs_json_rows(self, why),
                            .stop = &self->context->supervisor->stop,
                            .assembled = self->file.made};
}

static bool begin(void *context, failure *why)
{
    master *self = context;
    commit_request request = one_file_request(self, why);
    if (!failure_is_set(why)) {
        self->file.made =
            assembly_new(self->dirs.staging, &request, self->cluster.members.size, why);
    }
    return !failure_is_set(why);
}

static bool plan_step(void *context, failure *why)
{
    one_file *file = &((master *)context)->file;
    return assembly_next_step(file->made, &file->step, why);
}

static void dispatch(master *self, event happened, const char *cause)
{
    one_file *file = &self->file;
    happened.now = master_now(self);
    scheduler_step(file->sched, &happened, &self->why);
    for (action next; scheduler_next_action(file->sched, &next);) {
        if (next.kind == ACTION_MAP) {
            file->ranks[next.rank].unanswered++;
            master_send(self, next.rank,
                        &(message){.kind = MESSAGE_ASSEMBLE,
                                   .pass = file->step.number,
                                   .sequence = next.request,
                                   .segment = master_last_stage(self)->number,
                                   .task = next.task,
                                   .attempt = file->attempts++});
        } else if (next.kind == ACTION_GIVE_UP) {
            fail(&self->why, "%s", cause);
        }
        file->is_complete |= next.kind == ACTION_FINISH;
    }
}

void one_file_take_answer(master *self, uint32_t rank, const message *answer)
{
    one_file *file = &self->file;
    file->ranks[rank].unanswered--;
    if (file->sched == NULL || answer->pass != file->step.number || file->is_complete) {
        return;
    }
    if (answer->status == MR_REFUSED) {
        refuse(&self->why, "%s", answer->text);
    }
    bool ok =
        answer->status == MR_OK &&
        assembly_take_answer(file->made, answer->task, answer->attempt, answer->body, &self->why);
    dispatch(self,
             (event){.kind = ok ? EVENT_MAPPED : EVENT_MAP_FAILED,
                     .rank = rank,
                     .request = answer->sequence},
             answer->text);
}

void one_file_lose_rank(master *self, uint32_t rank)
{
    one_file *file = &self->file;
    if (file->sched == NULL || file->ranks[rank].is_left_out) {
        return;
    }
    file->lost_a_writer |= file->step.writes_file && file->ranks[rank].unanswered > 0;
    if (!file->lost_a_writer) {
        dispatch(self, (event){.kind = EVENT_RANK_LOST, .rank = rank}, "");
    }
}

static bool is_awaited(const master *self, uint32_t rank)
{
    const assembler *state = &self->file.ranks[rank];
    return state->unanswered > 0 && !state->is_left_out;
}

/* Returns whether all the step's attempts have ended. Ranks that have not said so are left out. */
static bool end_attempts(master *self, double seconds)
{
    const membership *members = &self->cluster.members;
    for (uint32_t rank = 0; rank < members->size; rank++) {
        if (is_awaited(self, rank) && !members->peers[rank].is_lost) {
            master_send(self, rank, &(message){.kind = MESSAGE_END_PASS});
        }
    }
    double deadline = master_now(self) + fmax(GRACE_SECONDS, seconds);
    bool all = true;
    for (uint32_t rank = 0; rank < members->size; rank++) {
        while (is_awaited(self, rank) && !members->peers[rank].is_lost &&
               master_now(self) < deadline && !failure_is_set(&self->why)) {
            coordinator_poll(&self->cluster);
        }
        all &= !is_awaited(self, rank);
        self->file.ranks[rank].is_left_out |= is_awaited(self, rank);
    }
    return all;
}

static scheduler *new_scheduler(master *self, const uint64_t *weights)
{
    const membership *members = &self->cluster.members;
    assembler *ranks = self->file.ranks;
    sched_config config = {.ranks = members->size,
                           .splits = self->file.step.tasks,
                           .weights = weights,
                           .backups = self->config->backups,
                           .most_attempts = self->config->max_attempts,
                           .master_works =
                               members->size < RANKS_FOR_IDLE_MASTER && !ranks[0].is_left_out};
    scheduler *sched = scheduler_new(&config, &self->why);
    /* Rank 0 is not excluded, as it must work once it is alone. */
    for (uint32_t rank = 1; sched != NULL && rank < members->size; rank++) {
        if (members->peers[rank].is_lost || ranks[rank].is_left_out) {
            ranks[rank].is_left_out = true;
            scheduler_exclude_rank(sched, rank);
        }
    }
    return sched;
}

static bool run_step(master *self)
{
    one_file *file = &self->file;
    uint64_t *weights = array_new(file->step.tasks, sizeof *weights, &self->why);
    file->sched = weights != NULL ? new_scheduler(self, weights) : NULL;
    file->is_complete = file->lost_a_writer = false;
    double start = master_now(self);
    for (double tick = start; !file->is_complete && !file->lost_a_writer &&
                              !failure_is_set(&self->why) &&
                              interrupt_check(&self->context->supervisor->stop, &self->why);) {
        if (master_now(self) >= tick) {
            tick = master_now(self) + TICK_SECONDS;
            dispatch(self, (event){.kind = EVENT_TICK}, "");
        }
        coordinator_poll(&self->cluster);
    }
    scheduler_free(file->sched);
    file->sched = NULL;
    free(weights);
    if (!end_attempts(self, master_now(self) - start) && file->step.writes_file) {
        assembly_abandon_file(file->made);
    }
    return !failure_is_set(&self->why);
}

bool one_file_assemble(master *self)
{
    one_file *file = &self->file;
    if (self->config->output.kind != OUTPUT_FILE || self->cluster.members.size == 1) {
        return true;
    }
    file->ranks = array_new(self->cluster.members.size, sizeof *file->ranks, &self->why);
    if (coordinator_run(&self->cluster, begin) && file->made != NULL) {
        while (coordinator_run(&self->cluster, plan_step) && file->step.tasks > 0 &&
               run_step(self)) {
        }
    }
    if (!failure_is_set(&self->why)) {
        return true;
    }
    if (self->dirs.checkpoint != NULL && atomic_load(&self->context->supervisor->stop.signal)) {
        self->why.status = MR_STOPPED;
    }
    return fail_within(&self->why, "%s was not written", self->config->output.path);
}

void one_file_free(one_file *self)
{
    assembly_free(self->made);
    free(self->ranks);
}
