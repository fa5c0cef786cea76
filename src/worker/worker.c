#include "worker/state.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"

/* How long to sleep between looks at MPI, which has no way to wait without burning the core that
 * the compute thread needs. A finished work item ends the sleep at once. */
#define WAVE_NAP 100e-6
#define SHORTEST_NAP 20e-6
#define COMPUTING_NAP 1e-3
#define LONGEST_NAP 4e-3
#define ALONE_NAP 20e-3

/* Time for cancelled attempts to end what they started. One that takes longer is left behind. */
#define WIND_DOWN_SECONDS 0.3

double heartbeat_interval(const settings *config)
{
    return fmin(1, config->worker_timeout / 8);
}

worker *worker_new(rank_context *context, const failure *cannot_start, outcome *ending,
                   failure *why)
{
    worker *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        return NULL;
    }
    self->context = context;
    self->ending = ending;
    self->can_work = true;
    self->last_clock = clock_now();
    if (failure_is_set(cannot_start)) {
        worker_report_fatal(self, cannot_start);
    }
    return self;
}

/* Meanwhile orders stay in the mailbox, since they could change what the shuffle thread uses. */
static bool waits_for_scratch(const worker *self)
{
    return self->mover != NULL && shuffle_is_on_disk(self->mover);
}

void worker_free(worker *self)
{
    if (self == NULL) {
        return;
    }
    executor *threads = self->context->threads;
    self->stage = WORKER_ENDED;
    while (waits_for_scratch(self)) {
        executor_collect(threads, 1);
    }
    pass_end(self, false);
    executor_drain(threads);
    worker_forget_rows(self);
    shuffle_free(self->mover);
    buffer_free(&self->wire);
    free(self->staging_dir);
    free(self);
}

static void end_early(worker *self, const char *reason)
{
    if (!waits_for_scratch(self)) {
        pass_end(self, false);
        comm_lose_rank(self->context->ranks, 0);
    }
    self->ending->damaged = true;
    if (self->stage == WORKER_WORKING) {
        fail(&self->ending->why, "%s", reason);
    }
    self->stage = WORKER_ENDED;
}

static void on_rank_lost(worker *self, uint32_t rank)
{
    comm *ranks = self->context->ranks;
    if (rank == comm_rank(ranks)) {
        end_early(self, "this rank was given up as lost");
    } else if (rank < comm_size(ranks)) {
        worker_abandon_wave(self);
        comm_lose_rank(ranks, rank);
    }
}

static void on_finish(worker *self, const message *order)
{
    outcome *ending = self->ending;
    if (order->status != MR_OK) {
        failure_set(&ending->why, (mr_status)order->status, 0, "%s", order->text);
    }
    failure ignored = {0}; /* the outcome must be the same on every rank */
    counters_add_encoded(&ending->totals, order->body, &ignored);
    self->stage = WORKER_FINISHING;
    self->finishing_since = self->context->awake;
}

static void on_task_order(worker *self, const message *order)
{
    switch (order->kind) {
    case MESSAGE_MAP:
    case MESSAGE_RESTORE:
        worker_on_map(self, order);
        break;
    case MESSAGE_DROP:
        worker_on_drop(self, order);
        break;
    case MESSAGE_FEED:
        worker_on_feed(self, order);
        break;
    case MESSAGE_WAVE:
        worker_on_wave(self, order);
        break;
    case MESSAGE_CANCEL:
        worker_on_cancel(self, order);
        break;
    default:
        break;
    }
}

static void on_message(worker *self, const message *order)
{
    if (order->kind == MESSAGE_RANK_LOST) {
        on_rank_lost(self, order->task);
    } else if (order->kind == MESSAGE_END_PASS) {
        pass_end(self, (order->flags & FLAG_KEEP_SAVING) != 0);
    } else if (order->kind == MESSAGE_FINISH) {
        on_finish(self, order);
    } else if (order->kind == MESSAGE_RELEASE) {
        self->ending->damaged = (order->flags & FLAG_DAMAGED) != 0;
        self->stage = WORKER_ENDED;
    } else if (!self->can_work) {
        return;
    } else if (order->kind == MESSAGE_WELCOME) {
        worker_on_welcome(self, order);
    } else if (order->kind == MESSAGE_BEGIN_PASS) {
        pass_begin(self, order);
    } else if (self->pass != NULL) {
        on_task_order(self, order);
    }
}

static bool read_messages(worker *self)
{
    mailbox *mail = self->context->mail;
    mailbox_poll(mail);
    bool active = mailbox_is_streaming(mail);
    if (mailbox_heard_from(mail, 0)) {
        self->last_heard = self->context->awake;
    }
    uint32_t sender = 0;
    for (mr_bytes encoded; self->stage != WORKER_ENDED && !waits_for_scratch(self) &&
                           mailbox_receive(mail, &sender, &encoded);) {
        failure why;
        failure_clear(&why);
        message order;
        if (!message_decode(encoded, &order, &why)) {
            worker_report_fatal(self, &why);
        } else if (order.kind != MESSAGE_HEARTBEAT) {
            on_message(self, &order);
            active = true;
        }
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
    return self->assignments == NULL ||
           self->context->awake - self->finishing_since > WIND_DOWN_SECONDS;
}

static void keep_in_touch(worker *self)
{
    const rank_context *context = self->context;
    int signal = atomic_exchange(&context->supervisor->signal, 0);
    if (signal != 0) {
        worker_send(self, &(message){.kind = MESSAGE_SIGNAL, .status = (uint32_t)signal});
    }
    if (self->stage == WORKER_FINISHING && has_wound_down(self)) {
        worker_send(self, &(message){.kind = MESSAGE_BYE});
        self->stage = WORKER_LEAVING;
    }
    if (comm_rank(context->ranks) == 0) {
        return;
    }
    if (self->stage != WORKER_LEAVING &&
        context->awake - self->last_spoke > heartbeat_interval(&context->config)) {
        worker_send(self, &(message){.kind = MESSAGE_HEARTBEAT});
    }
    /* Longer than the master waits, so that it is the one who decides whenever it can. */
    if (context->awake - self->last_heard > 2 * context->config.worker_timeout + 2) {
        self->ending->deserted = true;
        end_early(self, "rank 0 has fallen silent, and a job cannot go on without it");
    }
}

static double nap_length(const worker *self)
{
    const rank_context *context = self->context;
    double idle_nap = fmax(SHORTEST_NAP, (context->awake - self->last_active) / 8);
    if (comm_size(context->ranks) == 1) {
        return ALONE_NAP;
    }
    if (waits_for_scratch(self)) {
        return COMPUTING_NAP;
    }
    if (self->mover != NULL && shuffle_is_running(self->mover)) {
        return fmin(fmax(idle_nap, WAVE_NAP), COMPUTING_NAP);
    }
    bool computing = executor_backlog(context->threads, QUEUE_COMPUTE) > 0;
    return fmin(computing ? fmax(idle_nap, COMPUTING_NAP) : idle_nap, LONGEST_NAP);
}

void worker_poll(worker *self, bool hurry)
{
    rank_context *context = self->context;
    double now = clock_now();
    context->awake += fmin(now - self->last_clock, 2 * heartbeat_interval(&context->config));
    self->last_clock = now;
    atomic_fetch_add(&context->supervisor->watchdog, comm_size(context->ranks) > 1);

    bool active = read_messages(self);
    active = worker_advance_wave(self) || active;
    worker_stage stage = self->stage;
    if (stage != WORKER_ENDED) {
        keep_in_touch(self);
    }
    active = active || hurry || self->stage != stage;
    if (executor_collect(context->threads, active ? 0 : nap_length(self)) || active) {
        self->last_active = context->awake;
    }
}

bool worker_has_ended(const worker *self)
{
    return self->stage == WORKER_ENDED;
}

bool worker_is_busy(const worker *self)
{
    return self->assignments != NULL || waits_for_scratch(self);
}
