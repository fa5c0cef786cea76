#include "cli/engine.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/thread_priority.h"
#include "job/job.h"
#include "job/machine.h"
#include "master/master.h"
#include "supervisor/front_link.h"

struct engine {
    rank_context context;
    worker *local;
};

static void read_job(mr_job *job, settings *config, failure *why)
{
    *config = settings_defaults();
    if (job == NULL) {
        fail_memory(why);
    } else if (job_complete(job, why)) {
        settings_read(job, config, why);
    }
}

/* Every rank gets the same cap, so that what fits on one fits on all. */
static bool agree_on_memory(rank_context *context, failure *why)
{
    uint64_t total = context->config.memory.total;
    total = total > 0 ? total : machine_default_memory(comm_ranks_on_my_node(context->ranks));
    bool ok = comm_allreduce_min(context->ranks, &total, why);
    settings_set_memory(&context->config, total);
    return ok;
}

/* An error in the job or its options is left in `cannot_start`, for all ranks to hear of. */
static bool start(engine *self, mr_job *job, comm_handle handle, failure *cannot_start,
                  outcome *ending, failure *why)
{
    rank_context *context = &self->context;
    front_link_blame_job(true);
    read_job(job, &context->config, cannot_start);
    front_link_blame_job(false);
    context->ranks = comm_open(handle, why);
    if (context->ranks == NULL || !agree_on_memory(context, why)) {
        return false;
    }
    if (!failure_is_set(cannot_start)) {
        job->spare_memory = context->config.memory.spare;
        context->config.format.prefers_series = &job->arrays.prefers_series;
        input_format_check(&context->config.format, cannot_start);
    }
    context->supervisor->rank = comm_rank(context->ranks);
    context->threads = executor_with_queues((1U << QUEUE_COUNT) - 1, why);
    context->mail = mailbox_for_worker(context->ranks, why);
    self->local = context->threads != NULL && context->mail != NULL
                      ? worker_new(context, cannot_start, ending, why)
                      : NULL;
    return self->local != NULL;
}

/* Every step of a wave waits for this thread on every rank, so it must not queue behind others. */
static bool run_event_loop(engine *self, const failure *cannot_start, failure *why)
{
    bool ok = true;
    thread_set_low_latency(true);
    if (comm_rank(self->context.ranks) == 0) {
        ok = master_lead(&self->context, self->local, cannot_start, why);
    }
    while (ok && !worker_has_ended(self->local)) {
        worker_poll(self->local, false);
    }
    thread_set_low_latency(false);
    return ok;
}

engine *engine_run(mr_job *job, comm_handle handle, rank_status *supervisor, outcome *ending)
{
    failure cannot_start = {0};
    failure why = {0};
    engine *self = array_new(1, sizeof *self, &why);
    if (self != NULL) {
        self->context = (rank_context){.job = job, .supervisor = supervisor};
    }
    if (self == NULL || !start(self, job, handle, &cannot_start, ending, &why) ||
        !run_event_loop(self, &cannot_start, &why)) {
        fail_as(&ending->why, &why);
        ending->damaged = ending->coordinator_lost = true;
    }
    if (self != NULL && self->context.ranks != NULL && ending->damaged) {
        comm_lose_rank(self->context.ranks, 0);
    }
    return self;
}

bool engine_is_busy(const engine *finished)
{
    return finished != NULL && finished->local != NULL && worker_is_busy(finished->local);
}

void engine_free(engine *finished)
{
    if (finished != NULL) {
        worker_free(finished->local);
        executor_free(finished->context.threads);
        mailbox_free(finished->context.mail);
        comm_close(finished->context.ranks);
        free(finished);
    }
}
