#include "apps/crawl/leader.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "apps/crawl/message.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "cluster/failure_detector.h"
#include "worker/protocol.h"

typedef enum member_stage {
    MEMBER_STARTING,
    MEMBER_READY,
    MEMBER_DONE
} member_stage;

typedef struct member {
    double last_received;
    uint32_t requests;
    member_stage stage;
    bool is_lost;
} member;

typedef struct leader {
    work_item commit;
    failure commit_failure;
    bool is_committing;

    crawl *state;
    runner *local;
    mailbox *mail;
    member *members;
    uint32_t size;
    uint32_t next_in_turn;
    bool is_fetching; /* only then may this thread touch the frontier */
    char *lost_folder;
    double last_heartbeat;
    double last_roll_call;
} leader;

static void send_to(leader *self, uint32_t rank, crawl_message sent)
{
    if (!self->members[rank].is_lost) {
        crawl_message_send(self->mail, rank, sent, &self->state->why);
    }
}

static void broadcast(leader *self, crawl_message sent)
{
    for (uint32_t rank = 0; rank < self->size; rank++) {
        send_to(self, rank, sent);
    }
}

static void on_rank_lost(void *context, uint32_t rank, const char *cause)
{
    leader *self = context;
    if (self->members[rank].is_lost) {
        return;
    }
    send_to(self, rank, (crawl_message){.kind = CRAWL_MESSAGE_EVICT});
    self->members[rank].is_lost = true;
    self->state->ranks_lost++;
    if (!failure_is_set(&self->state->why)) {
        say("lost rank %" PRIu32 ": it %s%s", rank, cause,
            self->is_fetching ? "; the others take over its URLs" : "");
    }
    if (self->is_fetching) {
        frontier_lose_owner(self->state->front, rank);
    }
}

static void check_heartbeats(leader *self)
{
    double now = self->local->awake;
    if (now - self->last_heartbeat > runner_heartbeat_interval(self->local)) {
        self->last_heartbeat = now;
        broadcast(self, (crawl_message){.kind = CRAWL_MESSAGE_HEARTBEAT});
    }
    if (self->size == 1 || now - self->last_roll_call < ROLL_CALL_SECONDS) {
        return;
    }
    self->last_roll_call = now;
    roll_call call = {self->mail, self->size, self->state->config->worker_timeout, on_rank_lost,
                      self};
    if (self->lost_folder != NULL) {
        roll_read_notes(&call, self->lost_folder);
    }
    for (uint32_t rank = 1; rank < self->size; rank++) {
        roll_judge_silence(&call, rank, now - self->members[rank].last_received);
    }
}

/* Once the frontier is finished no runner is needed, and it is too late to be worth stopping. */
static void take_while_fetching(leader *self, uint32_t rank, crawl_message received, cursor *rest)
{
    crawl *state = self->state;
    page_report report;
    if (received.kind == CRAWL_MESSAGE_REPORT && page_read_report(rest, &report, &state->why)) {
        self->members[rank].requests--;
        frontier_report(state->front, rank, &report, clock_now());
    } else if (received.kind == CRAWL_MESSAGE_FATAL) {
        failure_set(&state->why, (mr_status)received.number, 0, "rank %" PRIu32 ": %s", rank,
                    received.text);
    } else if (received.kind == CRAWL_MESSAGE_SIGNAL && received.number != SIGUSR1) {
        crawl_take_signal(state, (int)received.number);
    }
}

static bool receive_messages(leader *self)
{
    bool active = mailbox_poll(self->mail);
    uint32_t rank = 0;
    for (mr_bytes wire; mailbox_receive(self->mail, &rank, &wire);) {
        member *sender = &self->members[rank];
        cursor in = cursor_over(wire);
        crawl_message received = crawl_message_read(&in);
        /* A rank that was given up has no say, even if it wakes again. */
        if (sender->is_lost || !cursor_check(&in, "a message", &self->state->why)) {
            continue;
        }
        sender->last_received = self->local->awake;
        if (received.kind == CRAWL_MESSAGE_READY || received.kind == CRAWL_MESSAGE_DONE) {
            sender->stage = received.kind == CRAWL_MESSAGE_READY ? MEMBER_READY : MEMBER_DONE;
        }
        if (self->is_fetching) {
            take_while_fetching(self, rank, received, &in);
        }
    }
    return active;
}

/* One request to each rank in turn, so that a site's connections spread over them. */
static void assign_requests(leader *self)
{
    double now = clock_now();
    for (uint32_t passed = 0; passed < self->size;) {
        uint32_t rank = (self->next_in_turn + passed++) % self->size;
        member *each = &self->members[rank];
        fetch_request request;
        double ready_at = 0;
        if (!each->is_lost && each->requests < self->state->config->transfers &&
            frontier_take(self->state->front, rank, now, &request, &ready_at)) {
            each->requests++;
            send_to(self, rank,
                    (crawl_message){request.for_robots ? CRAWL_MESSAGE_FETCH_ROBOTS
                                                       : CRAWL_MESSAGE_FETCH,
                                    request.request_id, request.url, request.redirected_by});
            self->next_in_turn = rank + 1;
            passed = 0;
        }
    }
}

static bool all_have_reached(const leader *self, member_stage stage)
{
    for (uint32_t rank = 0; rank < self->size; rank++) {
        if (!self->members[rank].is_lost && self->members[rank].stage < stage) {
            return false;
        }
    }
    return true;
}

static void poll_events(leader *self)
{
    bool active = receive_messages(self);
    check_heartbeats(self);
    if (self->is_fetching) {
        crawl_poll(self->state);
    }
    if (self->is_fetching && all_have_reached(self, MEMBER_READY)) {
        assign_requests(self);
    }
    runner_poll(self->local, active);
}

static bool fetch_all(leader *self)
{
    crawl *state = self->state;
    const char *place = staging_dir_path(state->space);
    self->lost_folder = string_format(&state->why, "%s/" LOST_FOLDER, place);
    if (self->lost_folder == NULL || !folder_make(self->lost_folder, &state->why)) {
        return false;
    }
    broadcast(self, (crawl_message){.kind = CRAWL_MESSAGE_START, .text = place});
    for (self->is_fetching = true; !frontier_is_finished(state->front);) {
        poll_events(self);
    }
    self->is_fetching = false;
    return !failure_is_set(&state->why);
}

static void run_commit(work_item *work)
{
    leader *self = (leader *)work;
    crawl_commit(self->state, &self->commit_failure);
}

static void end_commit(work_item *work)
{
    leader *self = (leader *)work;
    self->is_committing = false;
    if (failure_is_set(&self->commit_failure)) {
        fail_as(&self->state->why, &self->commit_failure);
    }
}

/* On another thread, since the runners must go on hearing from this one. */
static void commit(leader *self)
{
    self->commit = (work_item){.run = run_commit, .done = end_commit};
    executor_submit(self->local->threads, QUEUE_DISK, &self->commit);
    for (self->is_committing = true; self->is_committing;) {
        poll_events(self);
    }
}

static void shut_down(leader *self)
{
    broadcast(self, (crawl_message){.kind = CRAWL_MESSAGE_FINISH});
    while (!all_have_reached(self, MEMBER_DONE)) {
        poll_events(self);
    }
    double deadline = self->local->awake + DEPARTURE_SECONDS;
    for (uint32_t rank = 1; self->state->committed && rank < self->size; rank++) {
        while (self->members[rank].is_lost && !roll_has_departed(self->lost_folder, rank)) {
            if (self->local->awake > deadline) {
                self->state->supervisor->must_abort = true;
                return;
            }
            poll_events(self);
        }
    }
}

static void release_runners(leader *self)
{
    broadcast(self,
              (crawl_message){.kind = CRAWL_MESSAGE_RELEASE, .number = self->state->ranks_lost});
    double deadline = self->local->awake + self->state->config->worker_timeout;
    for (uint32_t rank = 0; rank < self->size; rank++) {
        while (self->local->awake < deadline && !self->members[rank].is_lost &&
               !(mailbox_is_flushed(self->mail, rank) && self->local->has_ended)) {
            mailbox_poll(self->mail);
            runner_poll(self->local, false);
        }
    }
}

bool leader_run(crawl *state, runner *local)
{
    leader self = {.state = state, .local = local, .size = comm_size(local->ranks)};
    self.members = array_new(self.size, sizeof *self.members, &state->why);
    self.mail = mailbox_for_master(local->ranks, local->mail, &state->why);
    bool can_lead = self.members != NULL && self.mail != NULL;
    if (can_lead) {
        if (crawl_open(state) && fetch_all(&self)) {
            commit(&self);
        }
        shut_down(&self);
        crawl_close(state);
        release_runners(&self);
    }
    mailbox_free(self.mail);
    free(self.members);
    free(self.lost_folder);
    return can_lead;
}
