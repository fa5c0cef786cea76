/* A rank's part in the checkpoint that is kept unasked: saving what costs little. */
#include "worker/state.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "checkpoint/checkpoint.h"
#include "checkpoint/saving_cost.h"

/* The result needs room too. */
#define MOST_OF_FREE_SPACE 0.25

void worker_on_autosave(worker *self, const message *request)
{
    rank_autosave *saving = &self->pass->autosave;
    self->pass->saving.plan_id = request->bytes; /* for restoring segments */
    saving->folder = string_copy(request->text, &(failure){0});
    saving->place = (checkpoint_place){saving->folder, request->micros, request->bytes};
    atomic_store(&saving->is_on, saving->folder != NULL);
}

bool autosave_may_go_on(const pass_state *state)
{
    return atomic_load(&state->autosave.is_on) &&
           (double)atomic_load(&state->autosave.spent_micros) * 1e-6 <=
               state->shared.config->checkpoint_budget * (clock_now() - state->autosave.began);
}

void autosave_open_segment(pass_state *state)
{
    rank_autosave *saving = &state->autosave;
    saving->spilled_before_open = map_output_spilled_bytes(state->output);
    saving->segment_is_apart = atomic_load(&saving->is_on);
    if (saving->segment_is_apart) {
        map_output_separate_segments(state->output);
    }
}

bool autosave_take_segment(const assignment *task, uint64_t bytes)
{
    pass_state *state = task->pass;
    rank_autosave *saving = &state->autosave;
    /* A segment from before the saving began may share a spill with its predecessor. */
    bool has_own_spills = saving->segment_is_apart || (task->request.flags & FLAG_ISOLATE) != 0 ||
                          saving->spilled_before_open == map_output_spilled_bytes(state->output);
    struct statvfs disk;
    double all_ranks = (double)(saving->bytes + bytes) * comm_size(task->owner->context->ranks);
    if (!autosave_may_go_on(state) || !has_own_spills || statvfs(saving->folder, &disk) != 0 ||
        all_ranks > MOST_OF_FREE_SPACE * (double)disk.f_bavail * (double)disk.f_frsize) {
        return false;
    }
    double start = clock_now();
    saving->bytes += bytes;
    map_output_separate_segments(state->output);
    bool ok = map_output_spill(state->output, &(failure){0});
    autosave_record(state, start, ok);
    return ok;
}

void autosave_record(pass_state *state, double start, bool has_succeeded)
{
    atomic_fetch_add(&state->autosave.spent_micros, (uint64_t)((clock_now() - start) * 1e6));
    if (!has_succeeded) {
        atomic_store(&state->autosave.is_on, false);
    }
}

void autosave_part(const assignment *task, const char *path)
{
    pass_state *state = task->pass;
    const settings *config = state->shared.config;
    const checkpoint_place *place = &state->autosave.place;
    bool is_synced_anyway = config->output.kind == OUTPUT_FOLDER;
    struct stat status;
    if (!autosave_may_go_on(state) || atomic_load(&task->cancelled) || stat(path, &status) != 0 ||
        (!is_synced_anyway && (double)status.st_size / ASSUMED_BYTES_PER_SECOND >
                                  config->checkpoint_budget * task->seconds)) {
        return;
    }
    failure why = {0};
    double start = clock_now();
    bool ok = file_sync(path, &why);
    start = is_synced_anyway ? clock_now() : start;
    char *kept = checkpoint_name_part(place, state->number, task->request.attempt, &why);
    ok = ok && kept != NULL && link(path, kept) == 0 &&
         checkpoint_save_commit_marker(place, kept, task->request.task, buffer_bytes(&task->answer),
                                       &why);
    autosave_record(state, start, ok);
    free(kept);
}
