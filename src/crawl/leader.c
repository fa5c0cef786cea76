#include "crawl/leader.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "crawl/letter.h"
#include "worker/protocol.h"
#include "worker/roll.h"

typedef enum member_stage {
    MEMBER_STARTING,
    MEMBER_READY,
    MEMBER_DONE
} member_stage;

typedef struct member {
    double last_heard;
    uint32_t requests;
    member_stage stage;
    bool is_lost;
} member;

typedef struct leader {
    chore commit;
    failure commit_failure;
    bool is_committing;

    crawl *ongoing;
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

static void tell(leader *self, uint32_t rank, letter sent)
{
    if (!self->members[rank].is_lost) {
        letter_send(self->mail, rank, sent, &self->ongoing->why);
    }
}

static void tell_all(leader *self, letter sent)
{
    for (uint32_t rank = 0; rank < self->size; rank++) {
        tell(self, rank, sent);
    }
}

static void lose(void *context, uint32_t rank, const char *cause)
{
    leader *self = context;
    if (self->members[rank].is_lost) {
        return;
    }
    tell(self, rank, (letter){.kind = LETTER_DISMISS});
    self->members[rank].is_lost = true;
    self->ongoing->ranks_lost++;
    if (!failure_is_set(&self->ongoing->why)) {
        say("lost rank %" PRIu32 ": it %s%s", rank, cause,
            self->is_fetching ? "; the others take over its URLs" : "");
    }
    if (self->is_fetching) {
        frontier_lose_owner(self->ongoing->front, rank);
    }
}

static void keep_watch(leader *self)
{
    double now = self->local->awake;
    if (now - self->last_heartbeat > runner_heartbeat_interval(self->local)) {
        self->last_heartbeat = now;
        tell_all(self, (letter){.kind = LETTER_HEARTBEAT});
    }
    if (self->size == 1 || now - self->last_roll_call < ROLL_CALL_SECONDS) {
        return;
    }
    self->last_roll_call = now;
    roll_call call = {self->mail, self->size, self->ongoing->chosen->worker_timeout, lose, self};
    if (self->lost_folder != NULL) {
        roll_read_notes(&call, self->lost_folder);
    }
    for (uint32_t rank = 1; rank < self->size; rank++) {
        roll_judge_silence(&call, rank, now - self->members[rank].last_heard);
    }
}

/* Once the frontier is finished no runner is needed, and it is too late to be worth stopping. */
static void take_while_fetching(leader *self, uint32_t rank, letter received, cursor *rest)
{
    crawl *ongoing = self->ongoing;
    page_report report;
    if (received.kind == LETTER_REPORT && page_read_report(rest, &report, &ongoing->why)) {
        self->members[rank].requests--;
        frontier_report(ongoing->front, rank, &report, clock_now());
    } else if (received.kind == LETTER_FATAL) {
        failure_set(&ongoing->why, (mr_status)received.number, 0, "rank %" PRIu32 ": %s", rank,
                    received.text);
    } else if (received.kind == LETTER_SIGNAL && received.number != SIGUSR1) {
        crawl_take_signal(ongoing, (int)received.number);
    }
}

static bool read_letters(leader *self)
{
    bool active = mailbox_poll(self->mail);
    uint32_t rank = 0;
    for (mr_bytes wire; mailbox_receive(self->mail, &rank, &wire);) {
        member *sender = &self->members[rank];
        cursor in = cursor_over(wire);
        letter received = letter_read(&in);
        /* A rank that was given up has no say, even if it wakes again. */
        if (sender->is_lost || !cursor_check(&in, "a message", &self->ongoing->why)) {
            continue;
        }
        sender->last_heard = self->local->awake;
        if (received.kind == LETTER_READY || received.kind == LETTER_BYE) {
            sender->stage = received.kind == LETTER_READY ? MEMBER_READY : MEMBER_DONE;
        }
        if (self->is_fetching) {
            take_while_fetching(self, rank, received, &in);
        }
    }
    return active;
}

/* One request to each rank in turn, so that a site's connections spread over them. */
static void hand_out(leader *self)
{
    double now = clock_now();
    for (uint32_t passed = 0; passed < self->size;) {
        uint32_t rank = (self->next_in_turn + passed++) % self->size;
        member *each = &self->members[rank];
        fetch_request request;
        double ready_at = 0;
        if (!each->is_lost && each->requests < self->ongoing->chosen->transfers &&
            frontier_take(self->ongoing->front, rank, now, &request, &ready_at)) {
            each->requests++;
            tell(self, rank,
                 (letter){request.for_robots ? LETTER_FETCH_ROBOTS : LETTER_FETCH, request.ticket,
                          request.url, request.redirected_by});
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

static void pump(leader *self)
{
    bool active = read_letters(self);
    keep_watch(self);
    if (self->is_fetching) {
        crawl_tend(self->ongoing);
    }
    if (self->is_fetching && all_have_reached(self, MEMBER_READY)) {
        hand_out(self);
    }
    runner_poll(self->local, active);
}

static bool fetch_all(leader *self)
{
    crawl *ongoing = self->ongoing;
    const char *place = workspace_path(ongoing->space);
    self->lost_folder = string_format(&ongoing->why, "%s/" LOST_FOLDER, place);
    if (self->lost_folder == NULL || !folder_make(self->lost_folder, &ongoing->why)) {
        return false;
    }
    tell_all(self, (letter){.kind = LETTER_WELCOME, .text = place});
    for (self->is_fetching = true; !frontier_is_finished(ongoing->front);) {
        pump(self);
    }
    self->is_fetching = false;
    return !failure_is_set(&ongoing->why);
}

static void run_commit(chore *work)
{
    leader *self = (leader *)work;
    crawl_commit(self->ongoing, &self->commit_failure);
}

static void end_commit(chore *work)
{
    leader *self = (leader *)work;
    self->is_committing = false;
    if (failure_is_set(&self->commit_failure)) {
        fail_as(&self->ongoing->why, &self->commit_failure);
    }
}

/* On another thread, since the runners must go on hearing from this one. */
static void commit(leader *self)
{
    self->commit = (chore){.run = run_commit, .done = end_commit};
    crew_submit(self->local->threads, LANE_DISK, &self->commit);
    for (self->is_committing = true; self->is_committing;) {
        pump(self);
    }
}

static void take_leave(leader *self)
{
    tell_all(self, (letter){.kind = LETTER_FINISH});
    while (!all_have_reached(self, MEMBER_DONE)) {
        pump(self);
    }
    double deadline = self->local->awake + DEPARTURE_SECONDS;
    for (uint32_t rank = 1; self->ongoing->committed && rank < self->size; rank++) {
        while (self->members[rank].is_lost && !roll_has_departed(self->lost_folder, rank)) {
            if (self->local->awake > deadline) {
                self->ongoing->guardian->has_strays = true;
                return;
            }
            pump(self);
        }
    }
}

static void release_runners(leader *self)
{
    tell_all(self, (letter){.kind = LETTER_RELEASE, .number = self->ongoing->ranks_lost});
    double deadline = self->local->awake + self->ongoing->chosen->worker_timeout;
    for (uint32_t rank = 0; rank < self->size; rank++) {
        while (self->local->awake < deadline && !self->members[rank].is_lost &&
               !(mailbox_is_flushed(self->mail, rank) && self->local->has_ended)) {
            mailbox_poll(self->mail);
            runner_poll(self->local, false);
        }
    }
}

bool leader_run(crawl *ongoing, runner *local)
{
    leader self = {.ongoing = ongoing, .local = local, .size = comm_size(local->ranks)};
    self.members = array_new(self.size, sizeof *self.members, &ongoing->why);
    self.mail = mailbox_for_master(local->ranks, local->mail, &ongoing->why);
    bool can_lead = self.members != NULL && self.mail != NULL;
    if (can_lead) {
        if (crawl_open(ongoing) && fetch_all(&self)) {
            commit(&self);
        }
        take_leave(&self);
        crawl_close(ongoing);
        release_runners(&self);
    }
    mailbox_free(self.mail);
    free(self.members);
    free(self.lost_folder);
    return can_lead;
}
