/* A partition's way through a worker: received in a wave, reduced, and made durable. */
#include "worker/state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "checkpoint/checkpoint.h"
#include "result/commit/commit.h"
#include "shuffle/partition_sort.h"

/* Only the live report wants to know of the traffic before the pass ends. */
#define TRAFFIC_SECONDS 10.0

typedef struct reduce_assignment {
    assignment task;
    size_t slot; /* of its receive buffer */
    char *part_path;
    bool is_of_folder; /* a part of the result itself */
} reduce_assignment;

static void answer_and_end(work_item *work)
{
    reduce_assignment *reduce = (reduce_assignment *)work;
    assignment *task = &reduce->task;
    message answer = assignment_answer(task, MESSAGE_PART_DONE);
    if (!failure_is_set(&task->why)) {
        answer.text = reduce->part_path; /* none for rows in the stage output */
    }
    worker_send(task->owner, &answer);
    free(reduce->part_path);
    assignment_free(task);
}

static void make_durable(work_item *work)
{
    reduce_assignment *reduce = (reduce_assignment *)work;
    assignment *task = &reduce->task;
    const checkpoint_place *saving = &task->pass->saving;
    if (atomic_load(&task->cancelled)) {
        fail(&task->why, "the attempt is no longer needed");
    } else if (file_sync(reduce->part_path, &task->why) && task->pass->saves_tasks) {
        checkpoint_save_commit_marker(saving, reduce->part_path, task->request.task,
                                      buffer_bytes(&task->answer), &task->why);
    }
    if (reduce->is_of_folder && !failure_is_set(&task->why)) {
        const worker *self = task->owner;
        part_place place = {self->staging_dir, task->pass->number, task->request.task};
        staging_dir_name_part(&self->context->config.output, place, task->is_saving,
                              &reduce->part_path);
    }
}

static void finish_part(work_item *work)
{
    reduce_assignment *reduce = (reduce_assignment *)work;
    assignment *task = &reduce->task;
    worker *self = task->owner;
    /* Parts that will be merged into one file need not last themselves. */
    task->is_saving = task->pass->saving.folder != NULL;
    reduce->is_of_folder =
        self->context->config.output.kind == OUTPUT_FOLDER && task->pass->shared.rows_out == NULL;
    if (task->is_saving || reduce->is_of_folder) {
        assignment_submit(task, QUEUE_DISK, make_durable, answer_and_end);
    } else {
        answer_and_end(work);
    }
}

static void save_unasked(work_item *work)
{
    reduce_assignment *reduce = (reduce_assignment *)work;
    autosave_part(&reduce->task, reduce->part_path);
}

static void after_reducing(work_item *work)
{
    reduce_assignment *reduce = (reduce_assignment *)work;
    assignment *task = &reduce->task;
    worker *self = task->owner;
    task->pass->buffer_is_used[reduce->slot] = false;
    if (failure_is_set(&task->why)) {
        answer_and_end(work);
        return;
    }
    message answer = assignment_answer(task, MESSAGE_REDUCED);
    answer.body = mr_no_value();
    worker_send(self, &answer);
    if (task->pass->shared.rows_out == NULL && autosave_may_go_on(task->pass)) {
        assignment_submit(task, QUEUE_DISK, save_unasked, finish_part);
    } else {
        finish_part(work);
    }
}

static void reduce_partition(work_item *work)
{
    reduce_assignment *reduce = (reduce_assignment *)work;
    assignment *task = &reduce->task;
    reduce_request input = {.partition = task->request.task,
                            .received = &task->pass->buffers[reduce->slot],
                            .part_path = reduce->part_path,
                            .map_counters = task->request.body,
                            .records_before = task->request.extra,
                            .cached = task->request.cached,
                            .cancelled = &task->cancelled,
                            .isolate = (task->request.flags & FLAG_ISOLATE) != 0};
    char *activity = task->owner->context->supervisor->activity;
    double start = clock_now();
    mapper_release_memory(task->pass->mapping);
    if (!input.isolate) {
        snprintf(activity, ACTIVITY_SIZE, "reduce task %" PRIu32, input.partition);
    }
    if (partition_sort_make_room(input.received, task->pass->output, &task->why)) {
        reducer_reduce(task->pass->reducing, &input, &task->answer, &task->why);
    }
    activity[0] = '\0';
    receive_buffer_empty(input.received);
    task->seconds = clock_now() - start;
}

/* No two attempts share a name, so one that was given up can overwrite nothing. Rows that stay in
 * the stage output have none. */
static char *name_part(const worker *self, const message *request, failure *why)
{
    const checkpoint_place *saving = &self->pass->saving;
    if (saving->folder != NULL) {
        return checkpoint_name_part(saving, self->pass->number, request->attempt, why);
    }
    bool stays_here = self->pass->shared.rows_out != NULL &&
                      (request->flags & (FLAG_ISOLATE | FLAG_TO_FILE)) == 0;
    return stays_here ? NULL
                      : string_format(why, "%s/" PARTS_FOLDER "/%" PRIu32 "-%" PRIu32,
                                      self->staging_dir, self->pass->number, request->attempt);
}

void worker_on_assign(worker *self, const message *request)
{
    reduce_assignment *fresh = assignment_new(self, request, sizeof *fresh);
    if (fresh == NULL) {
        return;
    }
    while (fresh->slot < SCHED_RECEIVE_BUFFERS && self->pass->buffer_is_used[fresh->slot]) {
        fresh->slot++;
    }
    failure *why = &fresh->task.why;
    fresh->part_path = name_part(self, request, why);
    if (failure_is_set(why) || fresh->slot == SCHED_RECEIVE_BUFFERS) {
        fail(why, "a rank was sent a partition that it has no room for");
        member_report_fatal(&self->link, why);
        answer_and_end(&fresh->task.work);
        return;
    }
    self->pass->buffer_is_used[fresh->slot] = true;
    self->receiving = fresh;
}

void worker_on_wave(worker *self, const message *request)
{
    self->wave = request->wave;
    failure_clear(&self->errors.sending);
    failure_clear(&self->errors.receiving);
    failure_clear(&self->errors.network);
    self->stalled_since = self->link.now;
    wave_request wave = {request->sequence, request->body, self->pass->output,
                         self->receiving != NULL ? &self->pass->buffers[self->receiving->slot]
                                                 : NULL};
    shuffle_begin(self->shuffler, &wave, &self->errors);
}

void worker_on_cancel(worker *self, const message *request)
{
    for (assignment *task = self->assignments; task != NULL; task = task->next) {
        if (task->request.kind == MESSAGE_ASSIGN && task->request.attempt == request->attempt) {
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
static void discard_receive_buffer(worker *self, receive_buffer *received)
{
    closing_file *closing = array_new(1, sizeof *closing, &(failure){0});
    if (closing != NULL) {
        *closing = (closing_file){{.run = close_file, .done = forget_file}, received->file};
        received->file = scratch_in(received->file.folder);
        executor_submit(self->context->threads, QUEUE_DISK, &closing->work);
    }
    receive_buffer_empty(received);
}

static void fail_receiving(worker *self, const failure *cause)
{
    reduce_assignment *reduce = self->receiving;
    self->receiving = NULL;
    fail_as(&reduce->task.why, cause);
    discard_receive_buffer(self, &self->pass->buffers[reduce->slot]);
    after_reducing(&reduce->task.work);
}

void worker_report_traffic(worker *self)
{
    buffer sources = {0};
    if (self->shuffler != NULL) {
        shuffle_take_sources(self->shuffler, TRAFFIC_GROUPS, &sources);
    }
    if (sources.size > 0) {
        worker_send(self, &(message){.kind = MESSAGE_TRAFFIC, .body = buffer_bytes(&sources)});
    }
    buffer_free(&sources);
    self->traffic_reported = self->link.now;
}

static void end_wave(worker *self)
{
    if (failure_is_set(&self->errors.sending)) {
        member_report_fatal(&self->link, &self->errors.sending);
    }
    reduce_assignment *reduce = self->receiving;
    message answer = {.kind = MESSAGE_WAVE_ENDED,
                      .pass = self->pass->number,
                      .wave = self->wave,
                      .attempt = SCHED_NONE};
    if (reduce != NULL) {
        answer.attempt = reduce->task.request.attempt;
        answer.bytes = self->pass->buffers[reduce->slot].size;
    }
    worker_send(self, &answer);
    if (self->link.now - self->traffic_reported > TRAFFIC_SECONDS) {
        worker_report_traffic(self);
    }
    if (reduce != NULL && failure_is_set(&self->errors.receiving)) {
        fail_receiving(self, &self->errors.receiving);
    } else if (reduce != NULL) {
        self->receiving = NULL;
        assignment_submit(&reduce->task, QUEUE_COMPUTE, reduce_partition, after_reducing);
    }
}

bool worker_advance_wave(worker *self)
{
    if (self->shuffler == NULL || !shuffle_is_running(self->shuffler)) {
        return false;
    }
    bool moved = shuffle_advance(self->shuffler);
    const rank_context *context = self->context;
    if (!shuffle_is_running(self->shuffler)) {
        end_wave(self);
    } else if (!failure_is_set(&self->errors.network)) {
        self->stalled_since = self->link.now;
    } else if (!self->link.has_failed &&
               self->link.now - self->stalled_since > 2 * context->config.worker_timeout) {
        /* An error from MPI mostly means a death, but the master has had time to name one. */
        member_report_fatal(&self->link, &self->errors.network);
    }
    return moved;
}

void worker_abandon_wave(worker *self)
{
    if (self->shuffler != NULL && shuffle_is_running(self->shuffler)) {
        shuffle_abandon(self->shuffler);
    }
    if (self->receiving != NULL) {
        failure cause = {0};
        fail(&cause, "its wave was given up");
        atomic_store(&self->receiving->task.cancelled, true);
        fail_receiving(self, &cause);
    }
}

void worker_release_receive_buffers(worker *self)
{
    for (size_t i = 0; self->pass != NULL && i < SCHED_RECEIVE_BUFFERS; i++) {
        if (!self->pass->buffer_is_used[i]) {
            receive_buffer_release(&self->pass->buffers[i]);
        }
    }
}
