#include "crawl/runner.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "crawl/letter.h"
#include "crawl/page.h"

/* MPI has no way to wait without burning a core. */
#define NAP_SECONDS 1e-3

typedef struct digestion {
    chore work;
    runner *owner;
    fetch_reply *reply;
    buffer wire;
    failure why;
} digestion;

bool runner_open(runner *self, comm_handle world, failure *why)
{
    self->ranks = comm_open(world, why);
    if (self->ranks == NULL) {
        return false;
    }
    self->guardian->rank = comm_rank(self->ranks);
    self->last_clock = clock_now();
    self->mail = mailbox_for_worker(self->ranks, why);
    self->threads = crew_new(why);
    self->client = fetcher_new(self->chosen, self->chosen->transfers, why);
    return self->mail != NULL && self->threads != NULL && self->client != NULL;
}

static void stop_fetching(runner *self)
{
    fetcher_free(self->client);
    self->client = NULL;
}

void runner_close(runner *self)
{
    stop_fetching(self);
    crew_free(self->threads);
    if (self->ranks != NULL && self->ending->damaged) {
        comm_lose_rank(self->ranks, 0);
    }
    mailbox_free(self->mail);
    comm_close(self->ranks);
}

double runner_heartbeat_interval(const runner *self)
{
    return heartbeat_interval(&(settings){.worker_timeout = self->chosen->worker_timeout});
}

static void tell_leader(runner *self, letter sent)
{
    self->last_spoke = self->awake;
    letter_send(self->mail, 0, sent, &self->why);
}

static void digest(chore *work)
{
    digestion *self = (digestion *)work;
    letter_write(&self->wire, (letter){.kind = LETTER_REPORT});
    page_digest(self->reply, self->owner->chosen, &self->wire, &self->why);
    fetch_reply_free(self->reply);
}

static void send_report(chore *work)
{
    digestion *done = (digestion *)work;
    runner *self = done->owner;
    if (failure_is_set(&done->why)) {
        fail_as(&self->why, &done->why);
    } else if (self->client != NULL) {
        mailbox_send(self->mail, 0, buffer_bytes(&done->wire), &self->why);
    }
    buffer_free(&done->wire);
    free(done);
}

static void take_replies(runner *self, double patience)
{
    for (fetch_reply *reply; (reply = fetcher_next(self->client, patience, &self->why)) != NULL;
         patience = 0) {
        digestion *fresh = array_new(1, sizeof *fresh, &self->why);
        if (fresh == NULL) {
            fetch_reply_free(reply);
            return;
        }
        fresh->work = (chore){.run = digest, .done = send_report};
        fresh->owner = self;
        fresh->reply = reply;
        crew_submit(self->threads, LANE_COMPUTE, &fresh->work);
    }
}

static void end(runner *self, bool damaged)
{
    stop_fetching(self);
    self->has_ended = true;
    self->ending->damaged = damaged;
}

static void obey(runner *self, letter order)
{
    watch *guardian = self->guardian;
    if (order.kind == LETTER_WELCOME) {
        snprintf(guardian->workspace, sizeof guardian->workspace, "%s", order.text);
        atomic_store(&guardian->stage, WATCH_SURVIVABLE);
        tell_leader(self, (letter){.kind = LETTER_READY});
    } else if (order.kind == LETTER_FETCH || order.kind == LETTER_FETCH_ROBOTS) {
        fetch_request request = {order.number, order.kind == LETTER_FETCH_ROBOTS, order.text,
                                 (address_class)order.redirected_by};
        if (self->client != NULL) {
            fetcher_begin(self->client, &request, &self->why);
        }
    } else if (order.kind == LETTER_FINISH) {
        stop_fetching(self);
        tell_leader(self, (letter){.kind = LETTER_BYE});
    } else if (order.kind == LETTER_RELEASE) {
        end(self, order.number != 0);
    } else if (order.kind == LETTER_DISMISS) {
        end(self, true);
    }
}

static bool read_orders(runner *self)
{
    bool active = mailbox_poll(self->mail);
    uint32_t sender = 0;
    for (mr_bytes wire; !self->has_ended && mailbox_receive(self->mail, &sender, &wire);) {
        cursor in = cursor_over(wire);
        letter order = letter_read(&in);
        self->last_heard = self->awake;
        if (cursor_check(&in, "a message", &self->why)) {
            obey(self, order);
        }
    }
    return active;
}

static void keep_in_touch(runner *self)
{
    if (failure_is_set(&self->why) && !self->has_told_of_failure) {
        self->has_told_of_failure = true;
        stop_fetching(self);
        tell_leader(
            self,
            (letter){.kind = LETTER_FATAL, .number = self->why.status, .text = self->why.message});
    }
    if (comm_rank(self->ranks) == 0) {
        return;
    }
    int signal = atomic_exchange(&self->guardian->signal, 0);
    if (signal != 0) {
        tell_leader(self, (letter){.kind = LETTER_SIGNAL, .number = (uint64_t)signal});
    }
    if (self->awake - self->last_spoke > runner_heartbeat_interval(self)) {
        tell_leader(self, (letter){.kind = LETTER_HEARTBEAT});
    }
    /* Longer than the leader waits, so that it is the one who decides whenever it can. */
    if (self->awake - self->last_heard > 2 * self->chosen->worker_timeout + 2) {
        fail(&self->ending->why, "rank 0 has fallen silent, and a crawl cannot go on without it");
        self->ending->deserted = true;
        end(self, true);
    }
}

void runner_poll(runner *self, bool hurry)
{
    double now = clock_now();
    self->awake += fmin(now - self->last_clock, 2 * runner_heartbeat_interval(self));
    self->last_clock = now;
    atomic_fetch_add(&self->guardian->pulse, comm_size(self->ranks) > 1);
    /* A report leaves in small fragments, one at a time, and a nap for each would starve this rank
     * of further URLs. */
    bool is_sending = comm_rank(self->ranks) != 0 && !mailbox_is_flushed(self->mail, 0);
    double patience = read_orders(self) || hurry || is_sending ? 0 : NAP_SECONDS;
    if (!self->has_ended) {
        keep_in_touch(self);
    }
    if (self->client != NULL) {
        take_replies(self, patience);
    }
    crew_collect(self->threads, self->client != NULL ? 0 : patience);
}
