#include "master/state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "checkpoint/identity.h"
#include "master/snapshot.h"
#include "supervisor/front_link.h"

static bool open_folder(master *self, failure *why)
{
    job_autosave *saving = &self->autosave;
    front_link_send(CHANNEL_CHECKPOINT, 0, "");
    saving->held = checkpoint_open(saving->folder, why);
    return saving->held != NULL;
}

void autosave_load_plan(master *self)
{
    const mr_job *job = self->context->job;
    job_autosave *saving = &self->autosave;
    const char *parent = job->autosave_folder != NULL ? job->autosave_folder : front_link_folder();
    /* A farm saves its own tasks, and a job with a sink is never launched again. */
    if (parent == NULL || self->config->checkpoint != NULL || job_has_sink(job) ||
        job_has_farm(job)) {
        return;
    }
    saving->code_stamp = identity_stamp_dependencies(job);
    if (saving->code_stamp == 0) {
        return; /* reading a pipe again might block, and would not give what the job has read */
    }
    failure why = {0};
    work_shape *shape = &self->stage.shape;
    saving->folder = path_within(parent, FRONT_CHECKPOINT_NAME, &why);
    if (saving->folder != NULL && access(saving->folder, F_OK) == 0 &&
        !(open_folder(self, &why) && checkpoint_load_plan(saving->held, job, self->inputs.files,
                                                          shape, &saving->has_plan, &why))) {
        say("warning: the work of the earlier launch cannot be used, perhaps because an input or "
            "a script has changed, so the job starts afresh");
        saving->has_plan = false;
        buffer_clear(&shape->binding);
    }
    self->stage.shape_is_saved = saving->has_plan;
}

static void free_shape(work_shape *shape)
{
    buffer_free(&shape->boundaries);
    buffer_free(&shape->binding);
}

bool autosave_prepare_pass(master *self)
{
    job_autosave *saving = &self->autosave;
    if (saving->folder == NULL || !chain_is_at_start(&self->chain)) {
        return true;
    }
    if (self->stage.shape_is_saved) {
        bool ok = coordinator_run(&self->cluster, resume_saved_work);
        /* Later stages change the shape, and the job may come back here if it loses their rows. */
        self->stage.shape_is_saved = false;
        return ok;
    }
    const work_shape *shape = &self->stage.shape;
    free_shape(&saving->shape);
    saving->shape = *shape;
    saving->shape.boundaries = saving->shape.binding = (buffer){0};
    buffer_append(&saving->shape.boundaries, shape->boundaries.data, shape->boundaries.size);
    buffer_append(&saving->shape.binding, shape->binding.data, shape->binding.size);
    saving->has_plan = false;
    return buffer_check(&saving->shape.boundaries, &self->why) &&
           buffer_check(&saving->shape.binding, &self->why);
}

void autosave_announce(master *self)
{
    if (!self->autosave.has_plan || self->pass.is_sample || !chain_is_at_start(&self->chain)) {
        return;
    }
    const checkpoint_place *place = checkpoint_get_place(self->autosave.held);
    scheduler_set_segment_seconds(self->pass.sched, self->config->checkpoint_interval);
    master_broadcast(self, &(message){.kind = MESSAGE_AUTOSAVE,
                                      .text = place->folder,
                                      .bytes = place->plan_id,
                                      .micros = place->generation});
}

static bool save_plan(void *context, failure *why)
{
    master *self = context;
    job_autosave *saving = &self->autosave;
    work_shape unused = {0};
    bool found = false;
    /* Loading is what gives the checkpoint the job's identity. */
    bool ok =
        saving->held != NULL ||
        (open_folder(self, why) && checkpoint_load_plan(saving->held, self->context->job,
                                                        self->inputs.files, &unused, &found, why));
    free_shape(&unused);
    /* The identity has the job's files as they are now, and the work may have used older ones. */
    return ok &&
           (identity_stamp_dependencies(self->context->job) == saving->code_stamp ||
            fail(why, "a file that the job depends on has changed")) &&
           checkpoint_save_plan(saving->held, &saving->shape, why);
}

/* It begins at half the interval, to be ready when the first segments are sealed. */
void autosave_poll(master *self)
{
    job_autosave *saving = &self->autosave;
    if (saving->folder == NULL || saving->has_plan || saving->has_failed || self->pass.is_sample ||
        event_log_now(&self->log) < self->config->checkpoint_interval / 2) {
        return;
    }
    saving->has_plan = coordinator_run_always(&self->cluster, save_plan, self, &(failure){0});
    saving->has_failed = !saving->has_plan;
    autosave_announce(self);
}

static bool link_rows(pass_output *rows, const char *folder, failure *why)
{
    rows->has_commit_markers = true; /* so the launch that loads the files leaves them alone */
    for (uint32_t i = 0; i < rows->count; i++) {
        char *path = string_format(why, "%s/%" PRIu64 "-%" PRIu32, folder, rows->id, i);
        bool is_linked = path != NULL && link(rows->parts[i].path, path) == 0;
        free(rows->parts[i].path);
        rows->parts[i].path = path;
        if (!is_linked) {
            return false;
        }
    }
    return true;
}

void autosave_snapshot(master *self)
{
    job_autosave *saving = &self->autosave;
    double start = event_log_now(&self->log);
    if (!saving->has_plan || start < saving->next_snapshot) {
        return;
    }
    failure why = {0};
    chain_state copy = {0};
    const checkpoint_place *place = checkpoint_get_place(saving->held);
    char *folder = string_format(&why, "%s/snapshot-%" PRIu64 "-%" PRIu64, place->folder,
                                 place->generation, self->chain.latest_id);
    bool ok = folder != NULL && folder_make(folder, &why) &&
              chain_state_copy(&self->chain.state, &copy, &why) &&
              link_rows(&copy.rows, folder, &why);
    for (size_t i = 0; ok && i < copy.cache_count; i++) {
        ok = link_rows(&copy.caches[i], folder, &why);
    }
    if (ok && snapshot_save(self, &copy, &why)) {
        char *earlier = saving->snapshot_folder;
        saving->snapshot_folder = folder;
        folder = earlier;
    }
    if (folder != NULL) {
        file_remove_tree(folder, &(failure){0});
    }
    free(folder);
    chain_state_free(&copy);
    saving->next_snapshot = start + self->config->checkpoint_interval / 2 +
                            (event_log_now(&self->log) - start) / self->config->checkpoint_budget;
}

/* The files stay for a relaunch, and go with the front process's folder. */
void autosave_close(job_autosave *saving)
{
    checkpoint_close(saving->held, false);
    free_shape(&saving->shape);
    free(saving->snapshot_folder);
    free(saving->folder);
    *saving = (job_autosave){0};
}
