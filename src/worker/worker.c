#include "worker/state.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/spare_regions.h"

/* How long to sleep between polls of MPI, which has no way to wait without burning the core that
 * the compute thread needs. A finished work item ends the sleep at once. */
#define WAVE_INTERVAL 100e-6
#define SHORTEST_INTERVAL 20e-6
#define COMPUTING_INTERVAL 1e-3
#define LONGEST_INTERVAL 4e-3
#define ALONE_INTERVAL 20e-3

/* Time for cancelled attempts to end what they started. One that takes longer is left behind. */
#define WIND_DOWN_SECONDS 0.3

worker *worker_new(rank_context *context, const failure *cannot_start, outcome *ending,
                   failure *why)
{
    worker *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        return NULL;
    }
    self->context = context;
    self->link = (member){.ranks = context->ranks,
                          .mail = context->mail,
                          .supervisor = context->supervisor,
                          .ending = ending,
                          .timeout = context->config.worker_timeout};
    if (failure_is_set(cannot_start)) {
        member_report_fatal(&self->link, cannot_start);
    }
    return self;
}

/* Meanwhile requests stay in the mailbox, since they could change what the shuffle thread uses. */
static bool waits_for_scratch(const worker *self)
{
    return self->shuffler != NULL && shuffle_is_on_disk(self->shuffler);
}

static void pass_end(worker *self, bool keep_saving)
{
    worker_abandon_wave(self);
    worker_report_traffic(self);
    worker_stop_assembling(self);
    for (assignment *task = self->assignments; task != NULL; task = task->next) {
        if (!task->is_saving || !keep_saving) {
            atomic_store(&task->cancelled, true);
        }
    }
    worker_release_receive_buffers(self);
    pass_release(self, self->pass);
    self->pass = NULL;
}

void worker_free(worker *self)
{
    if (self == NULL) {
        return;
    }
    executor *threads = self->context->threads;
    self->link.phase = MEMBER_ENDED;
    while (waits_for_scratch(self)) {
        executor_collect(threads, 1);
    }
    pass_end(self, false);
    if (self->waiting_bind != NULL) {
        assignment_free(self->waiting_bind);
    }
    executor_drain(threads);
    spare_regions_set_limit(0);
    stage_outputs_release(&self->outputs);
    shuffle_free(self->shuffler);
    free(self->staging_dir);
    free(self);
}

/* This rank was declared lost, or the master is gone. */
static void abandon_job(worker *self)
{
    if (!waits_for_scratch(self)) {
        pass_end(self, false);
        comm_lose_rank(self->context->ranks, 0);
    }
}

static void on_request(worker *self, const message *request)
{
    if (request->kind == MESSAGE_END_PASS) {
        pass_end(self, (request->flags & FLAG_KEEP_SAVING) != 0);
    } else if (request->kind == MESSAGE_BEGIN_PASS && !self->link.has_failed) {
        pass_begin(self, request);
    } else if (request->kind == MESSAGE_BIND && !self->link.has_failed) {
        worker_on_bind(self, request);
    } else if (request->kind == MESSAGE_ASSEMBLE) {
        worker_on_assemble(self, request);
    } else if (self->pass == NULL || self->link.has_failed) {
        return;
    } else if (request->kind == MESSAGE_MAP || request->kind == MESSAGE_RESTORE) {
        worker_on_map(self, request);
    } else if (request->kind == MESSAGE_FARM_TASK) {
        worker_on_farm_task(self, request);
    } else if (request->kind == MESSAGE_AUTOSAVE) {
        worker_on_autosave(self, request);
    } else if (request->kind == MESSAGE_DROP) {
        worker_on_drop(self, request);
    } else if (request->kind == MESSAGE_ASSIGN) {
        worker_on_assign(self, request);
    } else if (request->kind == MESSAGE_WAVE) {
        worker_on_wave(self, request);
    } else if (request->kind == MESSAGE_CANCEL) {
        worker_on_cancel(self, request);
    }
}

static void on_message(worker *self, const cluster_message *received, failure *why)
{
    message request;
    if (received->kind == CLUSTER_START && !self->link.has_failed) {
        worker_on_start(self, received->text);
    } else if (received->kind == CLUSTER_RANK_LOST && worker_has_ended(self)) {
        abandon_job(self);
    } else if (received->kind == CLUSTER_RANK_LOST) {
        worker_abandon_wave(self);
    } else if (received->kind == CLUSTER_FINISH) {
        self->finishing_since = self->link.now;
    } else if (received->kind >= CLUSTER_KIND_COUNT && message_decode(received, &request, why)) {
        on_request(self, &request);
    }
}

static bool read_messages(worker *self)
{
    bool active = member_poll(&self->link);
    failure why;
    failure_clear(&why);
    cluster_message received;
    while (!failure_is_set(&why) && !waits_for_scratch(self) &&
           member_receive(&self->link, &received, &why)) {
        on_message(self, &received, &why);
        active = true;
    }
    if (failure_is_set(&why)) {
        member_report_fatal(&self->link, &why);
    }
    return active;
}

static bool has_wound_down(const worker *self)
{
    for (const assignment *task = self->assignments; task != NULL; task = task->next) {
        if (task->is_saving && !atomic_load(&task->cancelled)) {
            return false;
        }
    }
    return self->assignments == NULL || self->link.now - self->finishing_since > WIND_DOWN_SECONDS;
}

static void report_to_master(worker *self)
{
    member_forward_signal(&self->link);
    if (self->link.phase == MEMBER_FINISHING && has_wound_down(self)) {
        member_say_goodbye(&self->link);
    }
    if (!member_heartbeat(&self->link)) {
        abandon_job(self);
    }
}

static double poll_interval(const worker *self)
{
    const rank_context *context = self->context;
    double idle = fmax(SHORTEST_INTERVAL, (self->link.now - self->last_active) / 8);
    if (comm_size(context->ranks) == 1) {
        return ALONE_INTERVAL;
    }
    if (waits_for_scratch(self)) {
        return COMPUTING_INTERVAL;
    }
    if (self->shuffler != NULL && shuffle_is_running(self->shuffler)) {
        return fmin(fmax(idle, WAVE_INTERVAL), COMPUTING_INTERVAL);
    }
    bool computing = executor_backlog(context->threads, QUEUE_COMPUTE) > 0;
    return fmin(computing ? fmax(idle, COMPUTING_INTERVAL) : idle, LONGEST_INTERVAL);
}

void worker_poll(worker *self, bool hurry)
{
    bool active = read_messages(self);
    active = worker_advance_wave(self) || active;
    worker_advance_bind(self);
    member_phase phase = self->link.phase;
    if (phase != MEMBER_ENDED) {
        report_to_master(self);
    }
    active = active || hurry || self->link.phase != phase;
    if (executor_collect(self->context->threads, active ? 0 : poll_interval(self)) || active) {
        self->last_active = self->link.now;
    }
}

bool worker_has_ended(const worker *self)
{
    return self->link.phase == MEMBER_ENDED;
}

bool worker_is_busy(const worker *self)
{
    return self->assignments != NULL || waits_for_scratch(self);
}

const char *worker_scratch(const worker *self)
{
    return self->scratch;
}

const member *worker_member(const worker *self)
{
    return &self->link;
}
