#include "report/advice.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/array.h"
#include "base/quantity.h"
#include "report/humanize.h"

#define SHORT_RUN_SECONDS 0.25
/* A phase that takes this share of the run is reported, even if it is not the longest. */
#define NOTABLE_SHARE 0.25
/* Ranks that work for less of a phase than this are waiting for something. */
#define BUSY_SHARE 0.7
/* An attempt that takes this share of its phase holds it up. */
#define LONG_TASK_SHARE 0.35
#define TINY_TASK_SECONDS 0.005
#define SKEWED_RATIO 2.0

typedef struct adviser {
    advice *given;
    const run_summary *summary;
    const event_log *log;
    const settings *config;
    uint32_t cores;
} adviser;

static void find(const adviser *self, const char *headline, const char *format, ...)
    MR_PRINTF(3, 4);
static void suggest(const adviser *self, const char *format, ...) MR_PRINTF(2, 3);

static void find(const adviser *self, const char *headline, const char *format, ...)
{
    finding *found = &self->given->items[self->given->count++];
    found->headline = headline;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(found->evidence, sizeof found->evidence, format, arguments);
    va_end(arguments);
}

/* Completes the latest finding. */
static void suggest(const adviser *self, const char *format, ...)
{
    finding *found = &self->given->items[self->given->count - 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(found->remedy, sizeof found->remedy, format, arguments);
    va_end(arguments);
    if (self->given->count > 1 && strcmp(found->remedy, found[-1].remedy) == 0) {
        found->remedy[0] = '\0';
    }
}

static double percent_of_run(const adviser *self, run_phase phase)
{
    return 100 * share_of(self->summary->phase_seconds[phase], self->summary->seconds);
}

/* A lost rank could have worked only until it was lost. */
static double busy_share(const adviser *self, const work_summary *work, run_phase phase)
{
    double workers = self->summary->workers;
    for (uint32_t rank = 0; rank < self->log->rank_count; rank++) {
        const rank_entry *entry = &self->log->ranks[rank];
        workers -= entry->loss != NULL ? 1 - share_of(entry->lost_at, self->summary->seconds) : 0;
    }
    return share_of(work->useful_seconds, self->summary->phase_seconds[phase] * workers);
}

static bool has_long_task(const adviser *self, const work_summary *work, run_phase phase)
{
    double longest = work->longest_seconds / (double)self->summary->stage_count;
    return work->longest_seconds > LONG_TASK_SHARE * self->summary->phase_seconds[phase] &&
           longest * (double)work->attempts > 3 * work->busy_seconds;
}

static uint64_t per_stage(const adviser *self, uint64_t total)
{
    return divide_up(total, self->summary->stage_count);
}

static uint64_t ranks_per_node(const adviser *self)
{
    return divide_up(self->log->rank_count, max_u64(self->log->node_count, 1));
}

static void suggest_more_ranks(const adviser *self)
{
    if (self->cores > 0 && ranks_per_node(self) >= self->cores) {
        suggest(self, "More nodes would shorten it (`sbatch -N`): each of the %s here has a rank.",
                humanize_count(self->cores, "core").text);
    } else {
        suggest(self, "More ranks would shorten it (`--ranks`, `sbatch --ntasks`), unless they"
                      " are waiting for one disk.");
    }
}

static void find_straggler(const adviser *self, const work_summary *work, run_phase phase)
{
    find(self, phase == PHASE_MAP ? "One slow map task" : "One slow reduce task",
         "The slowest attempt took %s of the phase's %s, while the average took %s.",
         humanize_duration(work->longest_seconds).text,
         humanize_duration(self->summary->phase_seconds[phase]).text,
         humanize_duration(work->busy_seconds / (double)work->attempts).text);
    if (!self->config->backups) {
        suggest(self,
                "Leave out `--no-backup-tasks`, so that an idle rank can repeat a late task.");
    } else if (phase == PHASE_MAP) {
        suggest(self, "A smaller `--split-size` spreads costly records over more tasks, and lets a"
                      " backup start sooner. A compressed file cannot be split.");
    } else {
        suggest(self, "More `--reducers` make each task smaller, and let a backup start sooner.");
    }
}

static void check_map(const adviser *self)
{
    const run_summary *summary = self->summary;
    const work_summary *work = &summary->map;
    double busy = busy_share(self, work, PHASE_MAP);
    double mean = work->busy_seconds / (double)max_u64(work->attempts, 1);
    uint64_t splits = per_stage(self, summary->sums.splits);
    if (busy < BUSY_SHARE && splits < 2 * (uint64_t)summary->workers && summary->workers > 1) {
        find(self, "Too few map tasks",
             "%s had %s to share, and worked for %.0f%% of the map phase.",
             humanize_count(summary->workers, "rank").text, humanize_count(splits, "split").text,
             100 * busy);
        suggest(self, "Give a smaller `--split-size`, or use fewer ranks. A compressed file cannot"
                      " be split: cut it into several.");
    } else if (busy < BUSY_SHARE && has_long_task(self, work, PHASE_MAP)) {
        find_straggler(self, work, PHASE_MAP);
    } else if (busy < BUSY_SHARE && mean < TINY_TASK_SECONDS) {
        find(self, "Map tasks too small",
             "%s took %s each, so ranks waited for orders during %.0f%% of the map phase.",
             humanize_count(work->attempts, "attempt").text, humanize_duration(mean).text,
             100 * (1 - busy));
        suggest(self, "Give a larger `--split-size` than %s.",
                quantity_show_size(self->log->split_size).text);
    } else {
        double seconds = summary->phase_seconds[PHASE_MAP];
        uint64_t bytes = 0;
        for (uint32_t rank = 0; rank < self->log->rank_count; rank++) {
            bytes += summary->ranks[rank].map_bytes;
        }
        bytes = min_u64(bytes, summary->sums.expected_bytes);
        find(self, "Reading and mapping the input",
             "Map took %.0f%% of the run, at %s/s. Ranks worked for %.0f%% of that time.",
             percent_of_run(self, PHASE_MAP),
             quantity_show_size((uint64_t)((double)bytes / seconds)).text, 100 * busy);
        if (busy < BUSY_SHARE) {
            suggest(self, "A smaller `--split-size` would share the work more evenly.");
        } else {
            suggest_more_ranks(self);
        }
    }
}

static double skew_ratio(const skew_summary *skew)
{
    return skew->mean > 0 ? (double)skew->sizes[skew->largest] / skew->mean : 0;
}

static void find_skew(const adviser *self)
{
    const skew_summary *skew = &self->summary->skew;
    find(self, "One large partition",
         "Partition %" PRIu32 " holds %s, %.1f times the average, and one rank must reduce it.",
         skew->largest, quantity_show_size(skew->sizes[skew->largest]).text, skew_ratio(skew));
    suggest(self, "More `--reducers` help if it holds many keys. If one key is that common, only a"
                  " combiner (`--combine` in a stream job) or a finer key does.");
}

static void check_reduce(const adviser *self)
{
    const run_summary *summary = self->summary;
    double busy = busy_share(self, &summary->reduce, PHASE_REDUCE);
    double seconds = summary->phase_seconds[PHASE_REDUCE];
    double shuffling = share_of(self->log->shuffle_seconds, seconds);
    uint64_t partitions = per_stage(self, summary->sums.partitions);
    bool held_up = has_long_task(self, &summary->reduce, PHASE_REDUCE);
    if (busy < BUSY_SHARE && partitions < summary->workers) {
        find(self, "Too few partitions", "%s had %s to share, so some had nothing to reduce.",
             humanize_count(summary->workers, "rank").text,
             humanize_count(partitions, "partition").text);
        suggest(self, "Give `--reducers %" PRIu64 "`.", 4 * (uint64_t)summary->workers);
    } else if (busy < BUSY_SHARE && held_up && skew_ratio(&summary->skew) > SKEWED_RATIO) {
        find_skew(self);
    } else if (busy < BUSY_SHARE && held_up) {
        find_straggler(self, &summary->reduce, PHASE_REDUCE);
    } else if (busy < BUSY_SHARE && shuffling > 0.5) {
        find(self, "The shuffle",
             "Moving %s in %s took %s, and ranks waited for %.0f%% of the reduce phase.",
             quantity_show_size(self->log->shuffled_bytes).text,
             humanize_count(self->log->waves, "wave").text,
             humanize_duration(self->log->shuffle_seconds).text, 100 * (1 - busy));
        suggest(self, "Fewer `--reducers` make fewer waves, and a combiner sends less. Check that"
                      " MPI uses the fast network, and that `--scratch` is a fast disk.");
    } else if (busy < BUSY_SHARE) {
        find(self, "Saving the parts",
             "Ranks worked for only %.0f%% of the reduce phase, in which %s had to reach the disk.",
             100 * busy, humanize_count(summary->sums.partitions, "file").text);
        suggest(self, "Fewer `--reducers` make fewer files to sync; or put `-o` on a faster disk.");
    } else {
        find(self, "Sorting, reducing and writing",
             "Reduce took %.0f%% of the run. Ranks worked for %.0f%% of that time.",
             percent_of_run(self, PHASE_REDUCE), 100 * busy);
        suggest_more_ranks(self);
    }
}

static void check_plan(const adviser *self)
{
    find(self, "Planning",
         "Greeting the ranks, and listing and opening %s, took %.0f%% of the run.",
         humanize_count(self->log->input_files, "file").text, percent_of_run(self, PHASE_PLAN));
    suggest(self, "Rank 0 does this alone. Fewer, larger files help, as does narrowing the search"
                  " with `--include` or `--files-from`.");
}

static void check_sample(const adviser *self)
{
    find(self, "Sampling keys", "Choosing the partitions' ranges took %.0f%% of the run.",
         percent_of_run(self, PHASE_SAMPLE));
    suggest(self, "Fewer `--reducers` need fewer samples. Compressed input is slow to sample.");
}

static void check_commit(const adviser *self)
{
    bool is_folder = self->config->output.kind == OUTPUT_FOLDER;
    find(self, is_folder ? "Committing the result" : "Merging the result on one rank",
         "The commit took %.0f%% of the run, while the other ranks waited.",
         percent_of_run(self, PHASE_COMMIT));
    suggest(self, "%s",
            is_folder ? "Fewer `--reducers` make fewer files to move; or put `-o` on a faster disk."
                      : "Write a folder, as with `-o NAME` and no suffix: it needs no merge.");
}

static void check_phases(const adviser *self)
{
    static void (*const CHECKS[PHASE_ENDED])(const adviser *) = {
        check_plan, check_sample, check_map, check_reduce, check_commit};
    const double *seconds = self->summary->phase_seconds;
    size_t longest = 0;
    for (size_t phase = 0; phase < PHASE_ENDED; phase++) {
        longest = seconds[phase] > seconds[longest] ? phase : longest;
    }
    CHECKS[longest](self);
    for (size_t phase = 0; phase < PHASE_ENDED; phase++) {
        if (phase != longest && seconds[phase] > NOTABLE_SHARE * self->summary->seconds) {
            CHECKS[phase](self);
        }
    }
}

static bool has_filled_memory(const adviser *self)
{
    for (uint32_t rank = 0; rank < self->log->rank_count; rank++) {
        if (self->log->ranks[rank].spilled_bytes > self->log->memory / 16) {
            return true;
        }
    }
    return false;
}

static void check_spills(const adviser *self)
{
    const run_summary *summary = self->summary;
    const settings *config = self->config;
    /* Saved and isolated attempts put their output on disk however much memory there is. */
    bool by_design = config->checkpoint != NULL || config->isolate || !has_filled_memory(self);
    uint64_t overflow = self->log->spilled_bytes - (by_design ? summary->map_spilled_bytes : 0);
    if (overflow == 0) {
        return;
    }
    find(self, "Spilling to disk", "%s did not fit in %s a rank, and went through scratch files.",
         quantity_show_size(overflow).text, quantity_show_size(self->log->memory).text);
    if (by_design) {
        suggest(self, "Partitions were too large: give more `--reducers`, or more `--memory`.");
        return;
    }
    /* A rank keeps map output in three eighths of its memory; a quarter more allows for luck. */
    double output = fmax(summary->skew.mean * summary->skew.count,
                         (double)per_stage(self, summary->map_spilled_bytes));
    double needed = fmax(output / summary->workers * 8 / 3 * 1.25, 2 * (double)self->log->memory);
    bool is_large = needed > 2 * (double)GIB;
    suggest(self,
            "About `--memory %.0f%c` would hold it. Short of that, point `--scratch` at a"
            " fast local disk.",
            ceil(needed / (double)(is_large ? GIB : MIB)), is_large ? 'G' : 'M');
}

static void check_failures(const adviser *self)
{
    const run_summary *summary = self->summary;
    if (self->log->ranks_lost > 0) {
        find(self, "Lost ranks", "The run lost %s, whose unsaved work the others had to repeat.",
             humanize_count(self->log->ranks_lost, "rank").text);
        suggest(self, "If a task crashed it, `--isolate` keeps the rank; if the kernel killed it,"
                      " lower `--memory`; if it was only slow, raise `--worker-timeout`.");
    }
    if (summary->failed > 0) {
        find(self, "Failed attempts", "%s failed, after %s of work in all.",
             humanize_count(summary->failed, "attempt").text,
             humanize_duration(summary->failed_seconds).text);
        suggest(self, "The messages are under Incidents. If a few records cause them,"
                      " `--skip-bad-records N` leaves those out.");
    }
    if (self->cores > 0 && ranks_per_node(self) > self->cores) {
        find(self, "More ranks than cores",
             "%s shared a node of %s, so their times include waiting.",
             humanize_count(ranks_per_node(self), "rank").text,
             humanize_count(self->cores, "core").text);
        suggest(self, "Start at most one rank a core (`--ranks`).");
    }
}

void advice_give(advice *given, const run_summary *summary, const settings *config, uint32_t cores,
                 bool failed)
{
    adviser self = {given, summary, summary->log, config, cores};
    given->count = 0;
    if (failed) {
        check_failures(&self);
        return;
    }
    if (summary->seconds < SHORT_RUN_SECONDS) {
        find(&self, "Nothing worth tuning", "The run took only %s.",
             humanize_duration(summary->seconds).text);
        suggest(&self, "A larger input would show where the time goes.");
    } else {
        check_phases(&self);
    }
    check_spills(&self);
    check_failures(&self);
}
