#include "master/state.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "job/machine.h"
#include "paths/paths.h"
#include "supervisor/front_link.h"

/* Printed rows pass through part files too, which every node must be able to write. */
static const char *place_for_printed_parts(const master *self)
{
    const char *folder =
        self->config->scratch != NULL ? self->config->scratch : machine_default_scratch();
    bool usable = folder != NULL && access(folder, W_OK | X_OK) == 0;
    return usable && comm_node_count(self->context->ranks) == 1 ? folder : ".";
}

static const mr_job *final_stage(const master *self)
{
    const mr_job *last = self->context->job;
    while (last->next != NULL) {
        last = last->next;
    }
    return last;
}

bool dirs_check_arrays(const master *self, failure *why)
{
    return output_check_arrays(&self->config->output, final_stage(self)->result_arrays.count > 0,
                               why);
}

bool dirs_open(void *context, failure *why)
{
    master *self = context;
    const settings *config = self->config;
    result_schema schema = job_result_schema(final_stage(self));
    run_paths paths = paths_of_job(self->context->job, config);
    const mr_job *job = self->context->job;
    bool is_result_known = (job->bind == NULL || job_has_farm(job)) && job->arrays.over.count == 0;
    if ((is_result_known && !dirs_check_arrays(self, why)) ||
        !output_check_schema(&config->output, &schema, why) || !paths_check(&paths, why)) {
        return false;
    }
    self->dirs.staging = staging_dir_open(&config->output, place_for_printed_parts(self), why);
    if (self->dirs.staging == NULL || !monitor_open_files(self->progress, why)) {
        return false;
    }
    front_link_send(CHANNEL_STAGING, 0, staging_dir_path(self->dirs.staging));
    char *parts = string_format(why, "%s/" PARTS_FOLDER, staging_dir_path(self->dirs.staging));
    bool ok = parts != NULL && folder_make(parts, why);
    free(parts);
    if (ok && config->checkpoint != NULL) {
        self->dirs.checkpoint = checkpoint_open(config->checkpoint, why);
        ok = self->dirs.checkpoint != NULL;
    }
    if (self->dirs.checkpoint != NULL) {
        front_link_send(CHANNEL_CHECKPOINT, 0, "");
    }
    return ok;
}

void dirs_refresh_leases(void *context, failure *why)
{
    master *self = context;
    if (self->dirs.checkpoint != NULL) {
        checkpoint_refresh(self->dirs.checkpoint, why);
    }
    staging_dir_refresh(self->dirs.staging);
}
