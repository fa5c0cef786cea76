#include "cluster/coordinator.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/file.h"
#include "supervisor/runtime.h"

bool coordinator_open(coordinator *self, const member *local, executor *threads,
                      coordinator_hooks hooks, failure *why)
{
    uint32_t size = comm_size(local->ranks);
    *self = (coordinator){
        .hooks = hooks,
        .local = local,
        .threads = threads,
        .members = {.mail = mailbox_for_master(local->ranks, local->mail, why),
                    .peers = array_new(size, sizeof(peer), why),
                    .size = size,
                    .needs_all_ranks = size > 1 && !runtime_survives_loss(),
                    .why = why,
                    .on_lost = hooks.on_rank_lost,
                    .context = hooks.context},
        .detector = {.members = &self->members, .refresh_leases = hooks.refresh_leases}};
    return self->members.mail != NULL && self->members.peers != NULL &&
           stderr_writer_open(&self->errors, why) && failure_detector_open(&self->detector, why);
}

void coordinator_close(coordinator *self)
{
    failure_detector_close(&self->detector);
    stderr_writer_close(&self->errors);
    mailbox_free(self->members.mail);
    free(self->members.peers);
}

void coordinator_poll(coordinator *self)
{
    membership *members = &self->members;
    mailbox_poll(members->mail);
    bool active = mailbox_is_streaming(members->mail);
    uint32_t rank = 0;
    for (cluster_message received; membership_receive(members, &rank, &received); active = true) {
        self->hooks.on_message(self->hooks.context, rank, &received);
    }
    double now = self->local->now;
    if (members->size > 1 && now - self->last_heartbeat > member_heartbeat_interval(self->local)) {
        self->last_heartbeat = now;
        membership_broadcast(members, cluster_encode((cluster_message){.kind = CLUSTER_HEARTBEAT}));
    }
    failure_detector_poll(&self->detector, now, self->local->timeout);
    self->hooks.on_poll(self->hooks.context);
    stderr_writer_poll(&self->errors);
    self->hooks.poll_member(self->hooks.context, active);
}

void coordinator_flush_stderr(coordinator *self)
{
    while (!stderr_writer_poll(&self->errors)) {
        coordinator_poll(self);
    }
}

typedef struct running_step {
    work_item work;
    blocking_step *step;
    void *context;
    failure why;
    bool finished;
} running_step;

static void run_step(work_item *work)
{
    running_step *running = (running_step *)work;
    running->step(running->context, &running->why);
}

static void finish_step(work_item *work)
{
    ((running_step *)work)->finished = true;
}

bool coordinator_run_always(coordinator *self, blocking_step *step, void *context, failure *why)
{
    running_step running = {{.run = run_step, .done = finish_step}, step, context, {0}, false};
    executor_submit(self->threads, QUEUE_DISK, &running.work);
    while (!running.finished) {
        coordinator_poll(self);
    }
    return !failure_is_set(&running.why) || fail_as(why, &running.why);
}

bool coordinator_run(coordinator *self, blocking_step *step)
{
    failure *why = self->members.why;
    return !failure_is_set(why) && coordinator_run_always(self, step, self->hooks.context, why) &&
           !failure_is_set(why);
}

static bool make_folder(void *path, failure *why)
{
    return folder_make(path, why);
}

bool coordinator_start(coordinator *self, const char *staging_dir)
{
    failure *why = self->members.why;
    char *folder = self->detector.lost_folder = string_format(why, "%s/" LOST_FOLDER, staging_dir);
    if (folder == NULL || !coordinator_run_always(self, make_folder, folder, why) ||
        failure_is_set(why)) {
        return false;
    }
    self->detector.polls_files = true;
    membership_broadcast(&self->members, cluster_encode((cluster_message){.kind = CLUSTER_START,
                                                                          .text = staging_dir}));
    while (!membership_all_ready(&self->members) && !failure_is_set(why)) {
        coordinator_poll(self);
    }
    return !failure_is_set(why);
}
