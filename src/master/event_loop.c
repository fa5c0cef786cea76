/* What the master does when the coordinator's event loop calls it. */
#include "master/state.h"

#include <inttypes.h>

static void on_ready(master *self, uint32_t rank, const message *answer)
{
    self->log.ranks[rank].host = string_copy(answer->text, &self->why);
    inputs_add_node_files(self, rank, answer->body);
    task_results_take_notes(self->results, answer->extra, &self->why);
}

static void on_fatal(master *self, uint32_t rank, mr_status status, const char *cause)
{
    if (self->log.phase >= PHASE_COMMIT && self->file.sched == NULL) {
        return; /* no worker is needed any more */
    }
    if (rank == 0 || status == MR_REFUSED) {
        failure_set(&self->why, status, 0, "%s", cause);
    } else {
        fail(&self->why, "rank %" PRIu32 ": %s", rank, cause);
    }
}

static void on_message(void *context, uint32_t rank, const cluster_message *received)
{
    master *self = context;
    message answer;
    if (received->kind == CLUSTER_FATAL) {
        on_fatal(self, rank, (mr_status)received->number, received->text);
    } else if (received->kind == CLUSTER_SIGNAL) {
        signals_take(self, (int)received->number);
    } else if (received->kind == CLUSTER_GOODBYE ||
               !message_decode(received, &answer, &self->why)) {
        return;
    } else if (answer.kind == MESSAGE_READY) {
        on_ready(self, rank, &answer);
    } else if (answer.kind == MESSAGE_TRAFFIC) {
        _Static_assert(TRAFFIC_GROUPS == MATRIX_SIDE, "a group of ranks is a row of the matrix");
        event_log_add_traffic(&self->log, rank, answer.body);
    } else if (answer.kind == MESSAGE_ASSEMBLED) {
        one_file_take_answer(self, rank, &answer);
    } else if (answer.kind == MESSAGE_BOUND) {
        binding_take_answer(self, rank, &answer);
    } else if (answer.pass == self->pass.number) {
        dispatch_answer(self, rank, &answer);
    }
}

static void on_rank_lost(void *context, uint32_t rank, const char *cause)
{
    master *self = context;
    const char *host = self->log.ranks[rank].host;
    if (!self->signals.interrupted && !self->cluster.members.has_fatal_loss) {
        say("lost rank %" PRIu32 "%s%s: it %s%s", rank, host != NULL ? " on " : "",
            host != NULL ? host : "", cause,
            self->log.phase < PHASE_COMMIT || self->file.sched != NULL
                ? "; the others take over its work"
                : "");
    }
    failure ignored = {0}; /* only the record lacks it */
    event_log_lose_rank(&self->log, rank, cause, &ignored);
    one_file_lose_rank(self, rank);
    if (self->pass.is_running) {
        passes_check_rows(self, rank);
        dispatch_event(self, (event){.kind = EVENT_RANK_LOST, .rank = rank}, NULL);
    }
}

static void on_poll(void *context)
{
    master *self = context;
    /* The commit checks the checkpoint's lease itself. */
    const failure *takeover = &self->cluster.detector.lease_failure;
    if (failure_is_set(takeover) && self->log.phase < PHASE_COMMIT) {
        fail_as(&self->why, takeover);
    }
    if (dispatch_tick(self)) {
        stragglers_report(self);
        farm_count_running(self);
    }
    monitor_update(self->progress);
}

static void poll_worker(void *context, bool hurry)
{
    worker_poll(((master *)context)->local, hurry);
}

coordinator_hooks event_loop_hooks(master *self)
{
    return (coordinator_hooks){self,    on_message,  on_rank_lost,
                               on_poll, poll_worker, dirs_refresh_leases};
}
