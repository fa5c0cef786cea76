#include "apps/crawl/leader.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>

#include "apps/crawl/message.h"
#include "base/array.h"
#include "base/clock.h"
#include "cluster/shutdown.h"

/* How often the frontier checks signals and the time limit when nothing else is due. */
#define IDLE_SECONDS 0.05

typedef enum event_kind {
    EVENT_REPORT,
    EVENT_RANK_LOST,
    EVENT_SIGNAL
} event_kind;

typedef struct rank_load {
    uint32_t requests; /* not yet answered */
    bool is_lost;
} rank_load;

/* The frontier reads and writes files, so it runs in steps on the disk thread. The thread that
 * sends heartbeats only queues events for the next step, and sends the requests of the last. */
typedef struct leader {
    runner *local;
    coordinator cluster;
    failure why;
    buffer events;
    bool has_fetched;

    /* A step's own, while it runs. */
    crawl *state;
    buffer step_events;
    buffer requests; /* each a rank and its message */
    rank_load *loads;
    uint32_t next_in_turn;
    double next_step;
} leader;

static void queue_event(leader *self, event_kind kind, uint32_t number, mr_bytes body)
{
    buffer_put_u64(&self->events, kind);
    buffer_put_u64(&self->events, number);
    buffer_put_bytes(&self->events, body);
    buffer_check(&self->events, &self->why);
}

static void on_rank_lost(void *context, uint32_t rank, const char *cause)
{
    leader *self = context;
    self->state->ranks_lost++;
    if (!failure_is_set(&self->why)) {
        say("lost rank %" PRIu32 ": it %s%s", rank, cause,
            self->has_fetched ? "" : "; the others take over its URLs");
    }
    queue_event(self, EVENT_RANK_LOST, rank, mr_string(""));
}

static void on_message(void *context, uint32_t rank, const cluster_message *received)
{
    leader *self = context;
    if (self->has_fetched) {
        return; /* no runner is needed any more, and it is too late to be worth stopping */
    }
    if (received->kind == CRAWL_MESSAGE_REPORT) {
        queue_event(self, EVENT_REPORT, rank, received->body);
    } else if (received->kind == CLUSTER_FATAL) {
        failure_set(&self->why, (mr_status)received->number, 0, "rank %" PRIu32 ": %s", rank,
                    received->text);
    } else if (received->kind == CLUSTER_SIGNAL && received->number != SIGUSR1) {
        queue_event(self, EVENT_SIGNAL, (uint32_t)received->number, mr_string(""));
    }
}

static void apply_events(leader *self)
{
    crawl *state = self->state;
    for (cursor in = cursor_over(buffer_bytes(&self->step_events)); in.rest.size > 0;) {
        uint64_t kind = cursor_u64(&in);
        uint32_t number = cursor_u32(&in);
        cursor body = cursor_over(cursor_bytes(&in));
        page_report report;
        if (kind == EVENT_SIGNAL) {
            crawl_take_signal(state, (int)number);
        } else if (kind == EVENT_RANK_LOST) {
            self->loads[number].is_lost = true;
            frontier_lose_owner(state->front, number);
        } else if (page_read_report(&body, &report, &state->why)) {
            self->loads[number].requests--;
            frontier_report(state->front, number, &report, clock_now());
        }
    }
    buffer_free(&self->step_events);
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
    uint32_t ranks = self->cluster.members.size;
    double now = clock_now();
    self->next_step = now + IDLE_SECONDS;
    for (uint32_t passed = 0; passed < ranks;) {
        uint32_t rank = (self->next_in_turn + passed++) % ranks;
        rank_load *load = &self->loads[rank];
        fetch_request request;
        double ready_at = INFINITY;
        if (!load->is_lost && load->requests < self->state->config->transfers &&
            frontier_take(self->state->front, rank, now, &request, &ready_at)) {
            buffer wire = encode_request(&request);
            buffer_put_u64(&self->requests, rank);
            buffer_put_bytes(&self->requests, buffer_bytes(&wire));
            self->requests.failed |= wire.failed;
            buffer_free(&wire);
            load->requests++;
            self->next_in_turn = rank + 1;
            passed = 0;
        } else {
            self->next_step = fmin(self->next_step, ready_at);
        }
    }
}

static bool advance_frontier(void *context, failure *why)
{
    leader *self = context;
    apply_events(self);
    crawl_poll(self->state);
    assign_requests(self);
    return failure_is_set(&self->state->why) ? fail_as(why, &self->state->why)
                                             : buffer_check(&self->requests, why);
}

static void send_requests(leader *self)
{
    for (cursor in = cursor_over(buffer_bytes(&self->requests)); in.rest.size > 0;) {
        uint32_t rank = cursor_u32(&in);
        mr_bytes encoded = cursor_bytes(&in);
        buffer wire = {0};
        buffer_append(&wire, encoded.data, encoded.size);
        membership_send(&self->cluster.members, rank, wire);
    }
    buffer_clear(&self->requests);
}

static void on_poll(void *context)
{
    (void)context;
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

static bool open_crawl(void *context, failure *why)
{
    crawl *state = ((leader *)context)->state;
    return crawl_open(state) || fail_as(why, &state->why);
}

static bool fetch_all(leader *self)
{
    crawl *state = self->state;
    state->last_refresh = INFINITY; /* refresh_lease does it, on a thread of its own */
    coordinator_start(&self->cluster, staging_dir_path(state->space));
    while (!failure_is_set(&self->why) && !frontier_is_finished(state->front)) {
        if (self->events.size == 0 && clock_now() < self->next_step) {
            coordinator_poll(&self->cluster);
            continue;
        }
        self->step_events = self->events;
        self->events = (buffer){0};
        if (coordinator_run(&self->cluster, advance_frontier)) {
            send_requests(self);
        }
    }
    self->has_fetched = true;
    self->cluster.members.needs_all_ranks = false;
    coordinator_flush_stderr(&self->cluster);
    return !failure_is_set(&self->why);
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
    self.loads = array_new(comm_size(local->link.ranks), sizeof *self.loads, &self.why);
    bool ok = coordinator_open(&self.cluster, &local->link, local->threads, hooks, &self.why) &&
              self.loads != NULL;
    if (ok && coordinator_run(&self.cluster, open_crawl) && fetch_all(&self)) {
        coordinator_run(&self.cluster, commit);
    }
    if (failure_is_set(&self.why)) {
        fail_as(&state->why, &self.why);
    }
    if (ok) {
        shutdown_cluster(&self.cluster, state->committed, &(counters){0}, close_crawl);
    }
    coordinator_close(&self.cluster);
    buffer_free(&self.events);
    buffer_free(&self.requests);
    free(self.loads);
    return ok;
}
