/* A partition's way through a worker: fed in a wave, reduced, and made durable. */
#include "worker/state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "checkpoint/checkpoint.h"
#include "shuffle/partition_sort.h"

typedef struct reduce_assignment {
    assignment task;
    size_t box;
    char *part_path;
} reduce_assignment;

static void answer_and_end(work_item *work)
{
    reduce_assignment *order = (reduce_assignment *)work;
    assignment *task = &order->task;
    message answer = assignment_answer(task, MESSAGE_PART_DONE);
    if (!failure_is_set(&task->why)) {
        answer.text = order->part_path; /* none for rows in the stage output */
    }
    worker_send(task->owner, &answer);
    free(order->part_path);
    assignment_free(task);
}

static void make_durable(work_item *work)
{
    reduce_assignment *order = (reduce_assignment *)work;
    assignment *task = &order->task;
    const checkpoint_place *saving = &task->pass->saving;
    if (atomic_load(&task->cancelled)) {
        fail(&task->why, "the attempt is no longer needed");
    } else if (file_sync(order->part_path, &task->why) && task->pass->saves_tasks) {
        checkpoint_save_commit_marker(saving, order->part_path, task->order.task,
                                      buffer_bytes(&task->answer), &task->why);
    }
}

static void after_reducing(work_item *work)
{
    reduce_assignment *order = (reduce_assignment *)work;
    assignment *task = &order->task;
    worker *self = task->owner;
    task->pass->box_is_used[order->box] = false;
    if (!failure_is_set(&task->why)) {
        message answer = assignment_answer(task, MESSAGE_REDUCED);
        answer.body = mr_no_value();
        worker_send(self, &answer);
        /* Parts that will be merged into one file need not last themselves. */
        task->is_saving = task->pass->saving.folder != NULL;
        if (task->is_saving ||
            (self->context->config.output.kind == OUTPUT_FOLDER && task->pass->rows_out == NULL)) {
            assignment_submit(task, QUEUE_DISK, make_durable, answer_and_end);
            return;
        }
    }
    answer_and_end(work);
}

static void reduce_partition(work_item *work)
{
    reduce_assignment *order = (reduce_assignment *)work;
    assignment *task = &order->task;
    reduce_request request = {.partition = task->order.task,
                              .box = &task->pass->boxes[order->box],
                              .part_path = order->part_path,
                              .map_counters = task->order.body,
                              .records_before = task->order.extra,
                              .cancelled = &task->cancelled,
                              .isolate = (task->order.flags & FLAG_ISOLATE) != 0};
    char *activity = task->owner->context->supervisor->activity;
    double start = clock_now();
    mapper_release_memory(task->pass->mapping);
    if (!request.isolate) {
        snprintf(activity, ACTIVITY_SIZE, "reduce task %" PRIu32, request.partition);
    }
    if (partition_sort_make_room(request.box, task->pass->output, &task->why)) {
        reducer_reduce(task->pass->reducing, &request, &task->answer, &task->why);
    }
    activity[0] = '\0';
    receive_buffer_empty(request.box);
    task->seconds = clock_now() - start;
}

/* No two attempts share a name, so one that was given up can overwrite nothing. Rows that stay in
 * the stage output have none. */
static char *name_part(const worker *self, const message *order, failure *why)
{
    const checkpoint_place *saving = &self->pass->saving;
    if (saving->folder != NULL) {
        return string_format(why, "%s/%" PRIu64 "-%" PRIu32 "-%" PRIu32 PART_SUFFIX, saving->folder,
                             saving->generation, self->pass->number, order->attempt);
    }
    bool stays_here = self->pass->rows_out != NULL && (order->flags & FLAG_ISOLATE) == 0;
    return stays_here ? NULL
                      : string_format(why, "%s/" PARTS_FOLDER "/%" PRIu32 "-%" PRIu32,
                                      self->staging_dir, self->pass->number, order->attempt);
}

void worker_on_feed(worker *self, const message *order)
{
    reduce_assignment *fresh = assignment_new(self, order, sizeof *fresh);
    if (fresh == NULL) {
        return;
    }
    while (fresh->box < SCHED_RECEIVE_BUFFERS && self->pass->box_is_used[fresh->box]) {
        fresh->box++;
    }
    failure *why = &fresh->task.why;
    fresh->part_path = name_part(self, order, why);
    if (failure_is_set(why) || fresh->box == SCHED_RECEIVE_BUFFERS) {
        fail(why, "a rank was sent a partition that it has no room for");
        worker_report_fatal(self, why);
        answer_and_end(&fresh->task.work);
        return;
    }
    self->pass->box_is_used[fresh->box] = true;
    self->being_fed = fresh;
}

void worker_on_wave(worker *self, const message *order)
{
    self->wave = order->wave;
    failure_clear(&self->trouble.sending);
    failure_clear(&self->trouble.receiving);
    failure_clear(&self->trouble.network);
    self->stalled_since = self->context->awake;
    wave_request request = {order->order, order->body, self->pass->output,
                            self->being_fed != NULL ? &self->pass->boxes[self->being_fed->box]
                                                    : NULL};
    shuffle_begin(self->mover, &request, &self->trouble);
}

void worker_on_cancel(worker *self, const message *order)
{
    for (assignment *task = self->assignments; task != NULL; task = task->next) {
        if (task->order.kind == MESSAGE_FEED && task->order.attempt == order->attempt) {
            atomic_store(&task->cancelled, true);
        }
    }
}

typedef struct closing_file {
    work_item work;
    scratch file;
} closing_file;

static void close_file(work_item *work)
{
    scratch_close(&((closing_file *)work)->file);
}

static void forget_file(work_item *work)
{
    free(work);
}

/* Closing its file may block, so the disk thread does that. */
static void discard_receive_buffer(worker *self, receive_buffer *box)
{
    closing_file *closing = array_new(1, sizeof *closing, &(failure){0});
    if (closing != NULL) {
        *closing = (closing_file){{.run = close_file, .done = forget_file}, box->file};
        box->file = scratch_in(box->file.folder);
        executor_submit(self->context->threads, QUEUE_DISK, &closing->work);
    }
    receive_buffer_empty(box);
}

static void fail_feeding(worker *self, const failure *cause)
{
    reduce_assignment *order = self->being_fed;
    self->being_fed = NULL;
    fail_as(&order->task.why, cause);
    discard_receive_buffer(self, &self->pass->boxes[order->box]);
    after_reducing(&order->task.work);
}

static void end_wave(worker *self)
{
    if (failure_is_set(&self->trouble.sending)) {
        worker_report_fatal(self, &self->trouble.sending);
    }
    reduce_assignment *order = self->being_fed;
    buffer sources = {0};
    message answer = {.kind = MESSAGE_WAVE_ENDED,
                      .pass = self->pass->number,
                      .wave = self->wave,
                      .attempt = SCHED_NONE};
    if (order != NULL) {
        shuffle_encode_sources(self->mover, &sources);
        answer.attempt = order->task.order.attempt;
        answer.bytes = self->pass->boxes[order->box].size;
        answer.body = buffer_bytes(&sources);
    }
    worker_send(self, &answer);
    buffer_free(&sources);
    if (order != NULL && failure_is_set(&self->trouble.receiving)) {
        fail_feeding(self, &self->trouble.receiving);
    } else if (order != NULL) {
        self->being_fed = NULL;
        assignment_submit(&order->task, QUEUE_COMPUTE, reduce_partition, after_reducing);
    }
}

bool worker_advance_wave(worker *self)
{
    if (self->mover == NULL || !shuffle_is_running(self->mover)) {
        return false;
    }
    bool moved = shuffle_advance(self->mover);
    const rank_context *context = self->context;
    if (!shuffle_is_running(self->mover)) {
        end_wave(self);
    } else if (!failure_is_set(&self->trouble.network)) {
        self->stalled_since = context->awake;
    } else if (self->can_work &&
               context->awake - self->stalled_since > 2 * context->config.worker_timeout) {
        /* An error from MPI mostly means a death, but the master has had time to name one. */
        worker_report_fatal(self, &self->trouble.network);
    }
    return moved;
}

void worker_abandon_wave(worker *self)
{
    if (self->mover != NULL && shuffle_is_running(self->mover)) {
        shuffle_abandon(self->mover);
    }
    if (self->being_fed != NULL) {
        failure cause = {0};
        fail(&cause, "its wave was given up");
        atomic_store(&self->being_fed->task.cancelled, true);
        fail_feeding(self, &cause);
    }
}

void worker_release_receive_buffers(worker *self)
{
    for (size_t i = 0; self->pass != NULL && i < SCHED_RECEIVE_BUFFERS; i++) {
        if (!self->pass->box_is_used[i]) {
            receive_buffer_release(&self->pass->boxes[i]);
        }
    }
}
