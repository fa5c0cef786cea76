#include "apps/crawl/runner.h"

#include <stdlib.h>

#include "apps/crawl/message.h"
#include "apps/crawl/page.h"
#include "base/array.h"

/* MPI has no way to wait without burning a core. */
#define POLL_SECONDS 1e-3

typedef struct parse_task {
    work_item work;
    runner *owner;
    fetch_reply *reply;
    buffer wire;
    failure why;
} parse_task;

bool runner_open(runner *self, comm_handle world, rank_status *supervisor, outcome *ending,
                 failure *why)
{
    comm *ranks = comm_open(world, why);
    if (ranks == NULL) {
        return false;
    }
    supervisor->rank = comm_rank(ranks);
    self->link = (member){.ranks = ranks,
                          .mail = mailbox_for_worker(ranks, why),
                          .supervisor = supervisor,
                          .ending = ending,
                          .timeout = self->config->worker_timeout};
    self->threads = executor_new(why);
    self->client = fetcher_new(self->config, self->config->transfers, why);
    return self->link.mail != NULL && self->threads != NULL && self->client != NULL;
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
    if (self->link.ranks != NULL && self->link.ending->damaged) {
        comm_lose_rank(self->link.ranks, 0);
    }
    mailbox_free(self->link.mail);
    comm_close(self->link.ranks);
}

static void send_to_leader(runner *self, buffer wire)
{
    if (!member_send(&self->link, wire)) {
        fail_memory(&self->why);
    }
}

static void parse_reply(work_item *work)
{
    parse_task *self = (parse_task *)work;
    self->wire = cluster_encode((cluster_message){.kind = CRAWL_MESSAGE_REPORT});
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
        send_to_leader(self, done->wire);
        done->wire = (buffer){0};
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

static void on_message(runner *self, const cluster_message *received)
{
    bool for_robots = received->kind == CRAWL_MESSAGE_FETCH_ROBOTS;
    if (received->kind == CLUSTER_START) {
        member_join(&self->link, received->text);
        send_to_leader(self, cluster_encode((cluster_message){.kind = CLUSTER_READY}));
    } else if (received->kind == CLUSTER_FINISH) {
        stop_fetching(self);
        member_say_goodbye(&self->link);
    } else if ((received->kind == CRAWL_MESSAGE_FETCH || for_robots) && self->client != NULL) {
        cursor body = cursor_over(received->body);
        fetch_request request = {received->number, for_robots, received->text,
                                 (address_class)cursor_u32(&body)};
        fetcher_begin(self->client, &request, &self->why);
    }
}

void runner_poll(runner *self, bool hurry)
{
    member *link = &self->link;
    bool is_remote = comm_rank(link->ranks) != 0;
    /* A report leaves in small fragments, one at a time, and a sleep for each would starve this
     * rank of further URLs. */
    hurry |= is_remote && !mailbox_is_flushed(link->mail, 0);
    hurry |= member_poll(link);
    for (cluster_message received; member_receive(link, &received, &self->why); hurry = true) {
        on_message(self, &received);
    }
    if (failure_is_set(&self->why) && !link->has_failed) {
        member_report_fatal(link, &self->why);
    }
    if (is_remote) {
        member_forward_signal(link); /* crawl_poll takes rank 0's */
    }
    member_heartbeat(link);
    if (link->has_failed || link->phase == MEMBER_ENDED) {
        stop_fetching(self);
    }
    double timeout = hurry ? 0 : POLL_SECONDS;
    if (self->client != NULL) {
        take_replies(self, timeout);
    }
    executor_collect(self->threads, self->client != NULL ? 0 : timeout);
}
