#include "apps/crawl/leader.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>

#include "apps/crawl/message.h"
#include "base/array.h"
#include "base/clock.h"
#include "cluster/shutdown.h"

typedef struct leader {
    crawl *state;
    runner *local;
    coordinator cluster;
    uint32_t *requests; /* how many each rank has not yet answered */
    uint32_t next_in_turn;
    bool is_fetching; /* only then may this thread touch the frontier */
} leader;

static void on_rank_lost(void *context, uint32_t rank, const char *cause)
{
    leader *self = context;
    self->state->ranks_lost++;
    if (!failure_is_set(&self->state->why)) {
        say("lost rank %" PRIu32 ": it %s%s", rank, cause,
            self->is_fetching ? "; the others take over its URLs" : "");
    }
    if (self->is_fetching) {
        frontier_lose_owner(self->state->front, rank);
    }
}

static void on_message(void *context, uint32_t rank, const cluster_message *received)
{
    leader *self = context;
    crawl *state = self->state;
    if (!self->is_fetching) {
        return; /* no runner is needed any more, and it is too late to be worth stopping */
    }
    cursor body = cursor_over(received->body);
    page_report report;
    if (received->kind == CRAWL_MESSAGE_REPORT && page_read_report(&body, &report, &state->why)) {
        self->requests[rank]--;
        frontier_report(state->front, rank, &report, clock_now());
    } else if (received->kind == CLUSTER_FATAL) {
        failure_set(&state->why, (mr_status)received->number, 0, "rank %" PRIu32 ": %s", rank,
                    received->text);
    } else if (received->kind == CLUSTER_SIGNAL && received->number != SIGUSR1) {
        crawl_take_signal(state, (int)received->number);
    }
}

static buffer encode_request(const fetch_request *request)
{
    buffer wire = cluster_encode((cluster_message){
        .kind = request->for_robots ? CRAWL_MESSAGE_FETCH_ROBOTS : CRAWL_MESSAGE_FETCH,
        .number = request->request_id,
        .text = request->url});
    buffer_put_u64(&wire, request->redirected_by);
    return wire;
}

/* One request to each rank in turn, so that a site's connections spread over them. */
static void assign_requests(leader *self)
{
    membership *members = &self->cluster.members;
    double now = clock_now();
    for (uint32_t passed = 0; passed < members->size;) {
        uint32_t rank = (self->next_in_turn + passed++) % members->size;
        fetch_request request;
        double ready_at = 0;
        if (!members->peers[rank].is_lost &&
            self->requests[rank] < self->state->config->transfers &&
            frontier_take(self->state->front, rank, now, &request, &ready_at)) {
            self->requests[rank]++;
            membership_send(members, rank, encode_request(&request));
            self->next_in_turn = rank + 1;
            passed = 0;
        }
    }
}

static void on_poll(void *context)
{
    leader *self = context;
    if (self->is_fetching) {
        crawl_poll(self->state);
    }
    if (self->is_fetching && membership_all_ready(&self->cluster.members)) {
        assign_requests(self);
    }
}

static void poll_runner(void *context, bool hurry)
{
    runner_poll(((leader *)context)->local, hurry);
}

static void refresh_lease(void *context, failure *why)
{
    (void)why;
    staging_dir_refresh(((leader *)context)->state->space);
}

static bool fetch_all(leader *self)
{
    crawl *state = self->state;
    state->last_refresh = INFINITY; /* refresh_lease does it, off this thread */
    self->is_fetching = true;
    bool started = coordinator_start(&self->cluster, staging_dir_path(state->space));
    while (started && !frontier_is_finished(state->front)) {
        coordinator_poll(&self->cluster);
    }
    self->is_fetching = false;
    coordinator_flush_stderr(&self->cluster);
    return !failure_is_set(&state->why);
}

static bool commit(void *context, failure *why)
{
    return crawl_commit(((leader *)context)->state, why);
}

static bool close_crawl(void *context, failure *why)
{
    (void)why;
    crawl_close(((leader *)context)->state);
    return true;
}

bool leader_run(crawl *state, runner *local)
{
    leader self = {.state = state, .local = local};
    coordinator_hooks hooks = {&self,   on_message,  on_rank_lost,
                               on_poll, poll_runner, refresh_lease};
    self.requests = array_new(comm_size(local->link.ranks), sizeof *self.requests, &state->why);
    bool ok = coordinator_open(&self.cluster, &local->link, local->threads, hooks, &state->why) &&
              self.requests != NULL;
    if (ok) {
        if (crawl_open(state) && fetch_all(&self)) {
            coordinator_run(&self.cluster, commit);
        }
        shutdown_cluster(&self.cluster, state->committed, &(counters){0}, close_crawl);
    }
    coordinator_close(&self.cluster);
    free(self.requests);
    return ok;
}
