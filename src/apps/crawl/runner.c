#include "apps/crawl/runner.h"

#include <math.h>
#include <stdlib.h>

#include "apps/crawl/message.h"
#include "apps/crawl/page.h"
#include "base/array.h"
#include "base/clock.h"

/* MPI has no way to wait without burning a core. */
#define POLL_SECONDS 1e-3

typedef struct parse_task {
    work_item work;
    runner *owner;
    fetch_reply *reply;
    buffer wire;
    failure why;
} parse_task;

bool runner_open(runner *self, comm_handle world, failure *why)
{
    self->ranks = comm_open(world, why);
    if (self->ranks == NULL) {
        return false;
    }
    self->supervisor->rank = comm_rank(self->ranks);
    self->last_clock = clock_now();
    self->mail = mailbox_for_worker(self->ranks, why);
    self->threads = executor_new(why);
    self->client = fetcher_new(self->config, self->config->transfers, why);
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
    executor_free(self->threads);
    if (self->ranks != NULL && self->ending->damaged) {
        comm_lose_rank(self->ranks, 0);
    }
    mailbox_free(self->mail);
    comm_close(self->ranks);
}

double runner_heartbeat_interval(const runner *self)
{
    return heartbeat_interval(&(settings){.worker_timeout = self->config->worker_timeout});
}

static void send_to_leader(runner *self, crawl_message sent)
{
    self->last_sent = self->awake;
    crawl_message_send(self->mail, 0, sent, &self->why);
}

static void parse_reply(work_item *work)
{
    parse_task *self = (parse_task *)work;
    crawl_message_write(&self->wire, (crawl_message){.kind = CRAWL_MESSAGE_REPORT});
    page_make_report(self->reply, self->owner->config, &self->wire, &self->why);
    fetch_reply_free(self->reply);
}

static void send_report(work_item *work)
{
    parse_task *done = (parse_task *)work;
    runner *self = done->owner;
    if (failure_is_set(&done->why)) {
        fail_as(&self->why, &done->why);
    } else if (self->client != NULL) {
        mailbox_send(self->mail, 0, buffer_bytes(&done->wire), &self->why);
    }
    buffer_free(&done->wire);
    free(done);
}

static void take_replies(runner *self, double timeout)
{
    for (fetch_reply *reply; (reply = fetcher_next(self->client, timeout, &self->why)) != NULL;
         timeout = 0) {
        parse_task *fresh = array_new(1, sizeof *fresh, &self->why);
        if (fresh == NULL) {
            fetch_reply_free(reply);
            return;
        }
        fresh->work = (work_item){.run = parse_reply, .done = send_report};
        fresh->owner = self;
        fresh->reply = reply;
        executor_submit(self->threads, QUEUE_COMPUTE, &fresh->work);
    }
}

static void end(runner *self, bool damaged)
{
    stop_fetching(self);
    self->has_ended = true;
    self->ending->damaged = damaged;
}

static void handle_message(runner *self, crawl_message received)
{
    rank_status *supervisor = self->supervisor;
    if (received.kind == CRAWL_MESSAGE_START) {
        snprintf(supervisor->staging_dir, sizeof supervisor->staging_dir, "%s", received.text);
        atomic_store(&supervisor->stage, RANK_SURVIVABLE);
        send_to_leader(self, (crawl_message){.kind = CRAWL_MESSAGE_READY});
    } else if (received.kind == CRAWL_MESSAGE_FETCH ||
               received.kind == CRAWL_MESSAGE_FETCH_ROBOTS) {
        fetch_request request = {received.number, received.kind == CRAWL_MESSAGE_FETCH_ROBOTS,
                                 received.text, (address_class)received.redirected_by};
        if (self->client != NULL) {
            fetcher_begin(self->client, &request, &self->why);
        }
    } else if (received.kind == CRAWL_MESSAGE_FINISH) {
        stop_fetching(self);
        send_to_leader(self, (crawl_message){.kind = CRAWL_MESSAGE_DONE});
    } else if (received.kind == CRAWL_MESSAGE_RELEASE) {
        end(self, received.number != 0);
    } else if (received.kind == CRAWL_MESSAGE_EVICT) {
        end(self, true);
    }
}

static bool receive_messages(runner *self)
{
    bool active = mailbox_poll(self->mail);
    uint32_t sender = 0;
    for (mr_bytes wire; !self->has_ended && mailbox_receive(self->mail, &sender, &wire);) {
        cursor in = cursor_over(wire);
        crawl_message received = crawl_message_read(&in);
        self->last_received = self->awake;
        if (cursor_check(&in, "a message", &self->why)) {
            handle_message(self, received);
        }
    }
    return active;
}

static void sync_with_leader(runner *self)
{
    if (failure_is_set(&self->why) && !self->has_reported_failure) {
        self->has_reported_failure = true;
        stop_fetching(self);
        send_to_leader(self, (crawl_message){.kind = CRAWL_MESSAGE_FATAL,
                                             .number = self->why.status,
                                             .text = self->why.message});
    }
    if (comm_rank(self->ranks) == 0) {
        return;
    }
    int signal = atomic_exchange(&self->supervisor->signal, 0);
    if (signal != 0) {
        send_to_leader(self,
                       (crawl_message){.kind = CRAWL_MESSAGE_SIGNAL, .number = (uint64_t)signal});
    }
    if (self->awake - self->last_sent > runner_heartbeat_interval(self)) {
        send_to_leader(self, (crawl_message){.kind = CRAWL_MESSAGE_HEARTBEAT});
    }
    /* Longer than the leader waits, so that it is the one who decides whenever it can. */
    if (self->awake - self->last_received > 2 * self->config->worker_timeout + 2) {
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
    atomic_fetch_add(&self->supervisor->watchdog, comm_size(self->ranks) > 1);
    /* A report leaves in small fragments, one at a time, and a sleep for each would starve this
     * rank of further URLs. */
    bool is_sending = comm_rank(self->ranks) != 0 && !mailbox_is_flushed(self->mail, 0);
    double timeout = receive_messages(self) || hurry || is_sending ? 0 : POLL_SECONDS;
    if (!self->has_ended) {
        sync_with_leader(self);
    }
    if (self->client != NULL) {
        take_replies(self, timeout);
    }
    executor_collect(self->threads, self->client != NULL ? 0 : timeout);
}
