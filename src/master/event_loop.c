/* The master's event loop. */
#include "master/state.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#define TICK_SECONDS 0.01
/* After SIGUSR1, how long running tasks get to finish and be saved. */
#define STOP_SECONDS 15.0

void master_send(master *self, uint32_t rank, const message *sent)
{
    if (!self->members[rank].lost) {
        message_send(self->mail, rank, sent, &self->wire, &self->why);
    }
}

void master_broadcast(master *self, const message *sent)
{
    message_broadcast(self->mail, sent, &self->wire, &self->why);
}

static void on_ready(master *self, uint32_t rank, const message *answer)
{
    member *sender = &self->members[rank];
    sender->ready = true;
    self->awaited -= !self->finishing;
    self->log.ranks[rank].host = string_copy(answer->text, &self->why);
    buffer_append(&sender->own_files, answer->body.data, answer->body.size);
    buffer_check(&sender->own_files, &self->why);
    task_results_take_notes(self->results, answer->extra, &self->why);
}

static void on_signal(master *self, int number)
{
    if (self->log.phase >= PHASE_COMMIT) {
        /* Only the commit knows whether it is too late to stop. */
        interrupt_record(&self->context->supervisor->stop, number);
        return;
    }
    if (number != SIGUSR1) {
        self->interrupted = true;
        failure_set(&self->why, self->config->checkpoint != NULL ? MR_STOPPED : MR_FAILED, 0,
                    "stopped by signal %d (%s)%s", number, strsignal(number),
                    self->config->checkpoint != NULL ? "; the same command resumes" : "");
    } else if (!self->stop_requested) {
        self->stop_requested = true;
        self->stop_deadline = self->context->awake + STOP_SECONDS;
        if (self->config->checkpoint == NULL) {
            say("warning: SIGUSR1 asks the job to save and stop, but it has no --checkpoint: it"
                " goes on");
        }
    }
}

static void on_fatal(master *self, uint32_t rank, const message *answer)
{
    if (self->log.phase >= PHASE_COMMIT) {
        return; /* no worker is needed any more */
    }
    if (rank == 0 || answer->status == MR_REFUSED) {
        failure_set(&self->why, (mr_status)answer->status, 0, "%s", answer->text);
    } else {
        fail(&self->why, "rank %" PRIu32 ": %s", rank, answer->text);
    }
}

static void on_message(master *self, uint32_t rank, const message *answer)
{
    switch (answer->kind) {
    case MESSAGE_HEARTBEAT:
        break;
    case MESSAGE_READY:
        on_ready(self, rank, answer);
        break;
    case MESSAGE_FATAL:
        on_fatal(self, rank, answer);
        break;
    case MESSAGE_SIGNAL:
        on_signal(self, (int)answer->status);
        break;
    case MESSAGE_BYE:
        self->members[rank].said_bye = true;
        self->awaited--;
        break;
    default:
        if (answer->pass == self->pass) {
            dispatch_answer(self, rank, answer);
        }
    }
}

static bool read_messages(master *self)
{
    mailbox_poll(self->mail);
    bool active = mailbox_is_streaming(self->mail);
    uint32_t rank = 0;
    for (mr_bytes encoded; mailbox_receive(self->mail, &rank, &encoded);) {
        message answer;
        /* A rank that was given up has no say, even if it wakes again. */
        if (!self->members[rank].lost && message_decode(encoded, &answer, &self->why)) {
            on_message(self, rank, &answer);
            active |= answer.kind != MESSAGE_HEARTBEAT;
        }
    }
    return active;
}

void master_poll(master *self)
{
    bool active = read_messages(self);
    membership_keep_watch(self);
    if (self->pass_is_running && self->context->awake - self->last_tick >= TICK_SECONDS) {
        self->last_tick = self->context->awake;
        dispatch_event(self, (event){.kind = EVENT_TICK}, NULL);
        stragglers_report(self);
    }
    monitor_update(self->watcher);
    stderr_writer_poll(self->errors);
    worker_poll(self->local, active);
}

void master_flush_stderr(master *self)
{
    while (!stderr_writer_poll(self->errors)) {
        master_poll(self);
    }
}

typedef struct background_step {
    work_item work;
    master *owner;
    bool (*step)(master *self, failure *why);
    failure why;
    bool finished;
} background_step;

static void run_step(work_item *work)
{
    background_step *background = (background_step *)work;
    background->step(background->owner, &background->why);
}

static void finish_step(work_item *work)
{
    ((background_step *)work)->finished = true;
}

static bool run_in_background(master *self, bool (*step)(master *self, failure *why), failure *why)
{
    background_step background = {{run_step, finish_step, NULL}, self, step, {0}, false};
    executor_submit(self->context->threads, QUEUE_DISK, &background.work);
    while (!background.finished) {
        master_poll(self);
    }
    return !failure_is_set(&background.why) || fail_as(why, &background.why);
}

bool master_in_background(master *self, bool (*step)(master *self, failure *why))
{
    return !failure_is_set(&self->why) && run_in_background(self, step, &self->why) &&
           !failure_is_set(&self->why);
}

void master_finish_in_background(master *self, bool (*step)(master *self, failure *why))
{
    run_in_background(self, step, &(failure){0});
}
