#include "master/state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "checkpoint/identity.h"
#include "report/humanize.h"
#include "supervisor/front_link.h"

/* A batch has a task for each so many bytes of --memory, and its work takes at most a share. */
#define MEMORY_PER_TASK 2048
#define BATCH_SHARE 8
#define MOST_FAILURES_SHOWN 5
/* A supervisor kills a silent rank at the latest --worker-timeout and this long after its loss. */
#define SILENT_RANK_SECONDS 11.0
/* For the child processes of a dead rank to be killed. */
#define DEAD_RANK_SECONDS 0.25

static const char *noun(const master *self)
{
    return self->context->job->farm.noun;
}

/* A job with a farm saves no stages, since its table is made anew by each run. */
static bool check_no_plan(const master *self, failure *why)
{
    char *plan = path_within(self->config->checkpoint, PLAN_NAME, why);
    bool ok = plan != NULL && (access(plan, F_OK) != 0 ||
                               refuse(why, "cannot resume from %s: it belongs to another job",
                                      self->config->checkpoint));
    free(plan);
    return ok;
}

static bool open_folder(void *context, failure *why)
{
    master *self = context;
    current_farm *farm = &self->farm;
    const char *parent = self->config->checkpoint != NULL
                             ? checkpoint_get_place(self->dirs.checkpoint)->folder
                         : front_link_folder() != NULL ? front_link_folder()
                                                       : staging_dir_path(self->dirs.staging);
    farm->folder = string_format(why, "%s/millrace.%ss", parent, noun(self));
    char *table = farm->folder != NULL ? path_within(farm->folder, MR_FARM_TABLE, why) : NULL;
    farm->code_hash = identity_hash_dependencies(self->context->job, why);
    bool ok = table != NULL && !failure_is_set(why) && string_list_add(&farm->table, table, why) &&
              (self->config->checkpoint == NULL || check_no_plan(self, why)) &&
              folder_make_private(farm->folder, why) && file_sync_parent(farm->folder, why);
    free(table);
    return ok;
}

static bool make_plan(void *context, failure *why)
{
    master *self = context;
    current_farm *farm = &self->farm;
    buffer_free(&farm->batch);
    if (farm->plan.list != NULL) {
        fclose(farm->plan.list);
    }
    farm->plan = (farm_plan){0};
    farm->taken = 0;
    task_metadata metadata = {0};
    pass shared = {.job = self->context->job, .config = self->config};
    mr_task task = task_in_pass(&shared, 0, &self->signals.cancels_plan, &metadata, why);
    farm_call call = {.folder = farm->folder,
                      .plan = &farm->plan,
                      .code_hash = farm->code_hash,
                      .replaces_output = staging_dir_replaces(self->dirs.staging)};
    farm_task_begin(&task, &call, worker_scratch(self->local));
    farm->plan.list = mr_farm_scratch_file(&task);
    /* Removing a file also has NFS list the folder again. */
    if (farm->plan.list != NULL && file_replace(farm->table.items[0], mr_string(""), false, why) &&
        file_remove_tree(farm->table.items[0], why)) {
        shared.job->farm.plan(&task);
    }
    buffer encoded = {0};
    bool ok = task_check(&task) && task_metadata_encode(&metadata, &encoded, why) &&
              task_results_take_notes(self->results, buffer_bytes(&encoded), why) &&
              (fseek(farm->plan.list, 0, SEEK_SET) == 0 ||
               fail_errno(why, "cannot write in %s", task.scratch_folder));
    buffer_free(&encoded);
    task_metadata_clear(&metadata);
    return ok;
}

static bool load_batch(void *context, failure *why)
{
    master *self = context;
    current_farm *farm = &self->farm;
    size_t memory = self->config->memory.total;
    uint64_t end = min_u64(farm->plan.added, farm->taken + memory / MEMORY_PER_TASK);
    farm->batch.size = farm->ends.size = 0;
    for (; farm->taken < end && farm->batch.size < memory / BATCH_SHARE; farm->taken++) {
        uint64_t size = 0;
        char *room = fread(&size, sizeof size, 1, farm->plan.list) == 1
                         ? buffer_reserve(&farm->batch, size)
                         : NULL;
        if (room == NULL || fread(room, size, 1, farm->plan.list) != 1) {
            return buffer_check(&farm->batch, why) &&
                   fail_errno(why, "cannot read a file in %s", worker_scratch(self->local));
        }
        farm->batch.size += size;
        buffer_append(&farm->ends, &farm->batch.size, sizeof(size_t));
    }
    return buffer_check(&farm->ends, why);
}

mr_bytes farm_task_at(const master *self, uint32_t split)
{
    const size_t *ends = (const size_t *)(void *)self->farm.ends.data;
    size_t start = split > 0 ? ends[split - 1] : 0;
    return mr_bytes_of(self->farm.batch.data + start, ends[split] - start);
}

static bool run_batch(master *self)
{
    if (!coordinator_run(&self->cluster, load_batch)) {
        return false;
    }
    uint32_t count = (uint32_t)(self->farm.ends.size / sizeof(size_t));
    free(self->stage.weights);
    self->stage.weights = array_new(count, sizeof *self->stage.weights, &self->why);
    self->stage.job = self->context->job;
    self->stage.shape.splits = self->log.farm.batch = count;
    event_log_next_batch(&self->log, self->config->memory.total / MEMORY_PER_TASK / 2);
    self->farm.is_running = true;
    bool ok = self->stage.weights != NULL && passes_run_farm(self);
    self->farm.is_running = false;
    self->log.farm.running = 0;
    return ok;
}

void farm_count_answer(master *self, const message *accepted)
{
    current_farm *farm = &self->farm;
    if (!farm->is_running || (accepted->flags & FLAG_ISOLATE) != 0) {
        return;
    }
    if ((accepted->flags & FLAG_FARM_FAILED) == 0) {
        self->log.farm.done++;
        return;
    }
    self->log.farm.failed++;
    char text[FAILURE_MESSAGE_SIZE + 1024];
    snprintf(text, sizeof text, "the %s %.900s failed: %s", noun(self),
             farm_task_at(self, accepted->task).data, accepted->text);
    event_log_end_attempt(&self->log, accepted->attempt, END_FAILED, 0);
    event_log_explain_failure(&self->log, accepted->attempt, text);
    if (++farm->failures_seen <= MOST_FAILURES_SHOWN) {
        say("%s", text);
    } else if (farm->failures_seen == MOST_FAILURES_SHOWN + 1) {
        say("further %ss that fail are only counted", noun(self));
    }
}

void farm_count_running(master *self)
{
    if (self->farm.is_running) {
        self->log.farm.running = scheduler_count_mapping(self->pass.sched);
    }
}

static bool fail_drained(master *self)
{
    const farm_progress *counts = &self->log.farm;
    phrase failed = humanize_count(counts->failed, noun(self));
    if (self->config->checkpoint == NULL || counts->done == 0) {
        return fail(&self->why, "stopped, as %s failed", failed.text);
    }
    return fail(&self->why,
                "stopped, as %s failed; %s keeps the %" PRIu64 " of %" PRIu64
                " that are done, and the same command runs the rest",
                failed.text, self->config->checkpoint, counts->done, counts->total);
}

static bool run_plan(master *self)
{
    current_farm *farm = &self->farm;
    while (farm->taken < farm->plan.added) {
        if (signals_want_stop(self)) {
            return signals_stop_job(self);
        }
        bool ok = run_batch(self);
        if (!ok || farm->is_draining) {
            return !failure_is_set(&self->why) && fail_drained(self);
        }
    }
    return true;
}

static bool may_still_run(const master *self, uint32_t rank)
{
    const peer *other = &self->cluster.members.peers[rank];
    return other->is_lost && !other->is_dead && !self->context->job->farm.backups &&
           event_log_now(&self->log) - self->log.ranks[rank].lost_at <
               self->config->worker_timeout + SILENT_RANK_SECONDS;
}

/* So that no task runs twice at once, and the plan sees all that was finished. */
static void wait_for_lost_ranks(master *self)
{
    for (uint32_t rank = 0; rank < self->log.rank_count; rank++) {
        while (may_still_run(self, rank) && !failure_is_set(&self->why)) {
            coordinator_poll(&self->cluster);
        }
    }
    double until = master_now(self) + DEAD_RANK_SECONDS;
    while (master_now(self) < until && !failure_is_set(&self->why)) {
        coordinator_poll(&self->cluster);
    }
}

static void count_plan(master *self, bool is_first)
{
    const farm_plan *plan = &self->farm.plan;
    event_log *log = &self->log;
    uint64_t resumed = is_first ? plan->done + plan->failed : log->farm.resumed;
    if (is_first) {
        char name[STAGE_NAME_SIZE];
        snprintf(name, sizeof name, "%ss", noun(self));
        event_log_begin_stage(log, name, 0);
    }
    log->farm = (farm_progress){.noun = noun(self),
                                .is_running = plan->added > 0,
                                .total = plan->added + plan->done + plan->failed,
                                .done = plan->done,
                                .failed = plan->failed,
                                .resumed = resumed};
    log->splits = (uint32_t)min_u64(log->farm.total, UINT32_MAX);
    log->splits_resumed = (uint32_t)min_u64(resumed, UINT32_MAX);
}

bool farm_run(master *self)
{
    if (!job_has_farm(self->context->job)) {
        return true;
    }
    bool ok = coordinator_run(&self->cluster, open_folder);
    uint32_t lost_before = UINT32_MAX;
    while (ok && coordinator_run(&self->cluster, make_plan)) {
        count_plan(self, lost_before == UINT32_MAX);
        if (self->farm.plan.added == 0) {
            event_log_begin_stage(&self->log, "table", 0);
            return true;
        }
        if (self->log.ranks_lost == lost_before) {
            return fail(&self->why, "%s ran, but left no result that rank 0 can see in %s",
                        humanize_count(self->farm.plan.added, noun(self)).text, self->farm.folder);
        }
        lost_before = self->log.ranks_lost;
        ok = run_plan(self);
        if (self->log.farm.done + self->log.farm.failed < self->log.farm.total) {
            wait_for_lost_ranks(self);
        }
        event_log_enter(&self->log, PHASE_PLAN);
    }
    return false;
}

input_list *farm_list_table(const master *self, failure *why)
{
    return input_list_make(&(input_selection){.arguments = &self->farm.table},
                           &self->config->format, NO_NOTES, why);
}

void farm_report_failures(master *self)
{
    const farm_progress *counts = &self->log.farm;
    if (self->committed && counts->failed > 0) {
        fail(&self->why, "%" PRIu64 " of %s failed; the result has their rows too", counts->failed,
             humanize_count(counts->total, noun(self)).text);
    }
}

void farm_close(master *self)
{
    current_farm *farm = &self->farm;
    if (farm->plan.list != NULL) {
        fclose(farm->plan.list);
    }
    failure why = {0};
    if (farm->folder != NULL && !self->committed) {
        rmdir(farm->folder); /* only if it is empty */
    } else if (farm->folder != NULL && !file_remove_tree(farm->folder, &why)) {
        say("warning: %s", why.message);
    }
    free(farm->folder);
    string_list_free(&farm->table);
    buffer_free(&farm->batch);
    buffer_free(&farm->ends);
}
