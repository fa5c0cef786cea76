#include "apps/crawl/crawl.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "job/machine.h"
#include "paths/paths.h"
#include "report/report_file.h"

#define PROGRESS_SECONDS 5.0
#define REFRESH_SECONDS 1.0

static bool check_files(const crawl_settings *config, failure *why)
{
    if (config->ca_file != NULL && access(config->ca_file, R_OK) != 0) {
        return refuse_errno(why, "--ca-file: cannot read %s", config->ca_file);
    }
    run_paths paths = {.output = &config->output,
                       .stats = config->stats,
                       .scratch = config->scratch,
                       .option_file = config->ca_file};
    return output_check_schema(
               &config->output,
               &(result_schema){.key = MR_BYTES, .value = MR_BYTES, .order = ORDER_BYTES}, why) &&
           paths_check(&paths, why) &&
           (config->scratch == NULL ||
            machine_prepare_scratch(config->scratch, note_sink_saying(), why));
}

bool crawl_open(crawl *self)
{
    const crawl_settings *config = self->config;
    const char *scratch_folder =
        config->scratch != NULL ? config->scratch : machine_default_scratch();
    if (check_files(config, &self->why)) {
        self->space = staging_dir_open(&config->output,
                                       scratch_folder != NULL ? scratch_folder : ".", &self->why);
    }
    if (self->space == NULL || !report_file_check("stats", config->stats, &self->why)) {
        return false;
    }
    const char *place = staging_dir_path(self->space);
    snprintf(self->supervisor->staging_dir, sizeof self->supervisor->staging_dir, "%s", place);
    scratch_folder = scratch_folder != NULL ? scratch_folder : place;
    self->started = self->last_progress = self->last_refresh = clock_now();
    /* The rest is for writing the result. */
    self->rows = row_sorter_make(config->memory / 4, scratch_folder);
    self->front = frontier_new(config, config->memory / 4, scratch_folder,
                               (record_sink){row_sorter_add, &self->rows}, &self->why);
    return self->front != NULL;
}

void crawl_take_signal(crawl *self, int number)
{
    if (number == SIGUSR1) {
        say("warning: SIGUSR1 asks a job to save and stop, but a crawl cannot resume: it goes on");
    } else if (number != 0) {
        interrupt_record(&self->supervisor->stop, number);
        fail(&self->why, "stopped by signal %d (%s)", number, strsignal(number));
    }
}

void crawl_poll(crawl *self)
{
    double now = clock_now();
    crawl_take_signal(self, atomic_exchange(&self->supervisor->signal, 0));
    if (self->config->max_time > 0 && now - self->started >= self->config->max_time) {
        self->ran_out_of_time = true;
        frontier_stop(self->front);
    }
    if (now - self->last_refresh >= REFRESH_SECONDS) {
        self->last_refresh = now;
        staging_dir_refresh(self->space);
    }
    if (now - self->last_progress >= PROGRESS_SECONDS && !self->config->quiet) {
        self->last_progress = now;
        crawl_counts counts = frontier_counts(self->front);
        say("%" PRIu64 " URLs done (%s), %" PRIu64 " more known", counts.rows,
            quantity_show_size(counts.body_bytes).text, counts.unvisited);
    }
}

/* Only what is the same in every mode. */
static json_t *counters_json(crawl_counts counts)
{
    return json_pack("{s:I,s:I,s:I,s:I,s:I,s:I}", "pages", (json_int_t)counts.pages, "pages_cut",
                     (json_int_t)counts.cut, "redirects", (json_int_t)counts.redirects, "failures",
                     (json_int_t)counts.failures, "disallowed", (json_int_t)counts.disallowed,
                     "unvisited", (json_int_t)counts.unvisited);
}

static bool add_to_part(void *writer, mr_bytes key, mr_bytes value, failure *why)
{
    return part_writer_add(writer, key, value, why);
}

/* An outage must not replace a good result with a list of failures. */
static bool check_worth_replacing(const crawl *self, failure *why)
{
    const output_spec *output = &self->config->output;
    const char *down = frontier_find_down_site(self->front);
    if (!staging_dir_replaces(self->space) ||
        (down == NULL && frontier_counts(self->front).pages > 0)) {
        return true;
    }
    return fail(why, "%s%s, so %s was not replaced; to keep such a crawl, give -o a new name",
                down != NULL ? down : "no page was fetched",
                down != NULL ? " seems to be down" : "", output->path);
}

bool crawl_commit(crawl *self, failure *why)
{
    if (!check_worth_replacing(self, why)) {
        return false;
    }
    const crawl_settings *config = self->config;
    provenance origin = {"crawl", json_from_options(config->given),
                         json_from_strings(&config->given->operands),
                         counters_json(frontier_counts(self->front))};
    finished_part part = {.path = string_format(why, "%s/pages", staging_dir_path(self->space))};
    commit_request request = {.schema = {.key = MR_BYTES, .value = MR_BYTES, .order = ORDER_BYTES},
                              .origin = &origin,
                              .parts = &part,
                              .part_count = 1,
                              .memory = config->memory / 4,
                              .notes = note_sink_saying(),
                              .stop = &self->supervisor->stop};
    part_writer *writer =
        part_writer_new(&(part_request){.output = &config->output, .schema = request.schema}, why);
    bool ok = ((origin.options != NULL && origin.inputs != NULL && origin.counters != NULL) ||
               fail_memory(why)) &&
              part.path != NULL && writer != NULL && part_writer_begin(writer, part.path, why) &&
              row_sorter_drain(&self->rows, (record_sink){add_to_part, writer}, why) &&
              part_writer_end(writer, &origin, &part.summary, why);
    part_writer_free(writer);
    row_sorter_free(&self->rows);
    self->committed = ok && (config->output.kind != OUTPUT_FOLDER || file_sync(part.path, why)) &&
                      staging_dir_commit(self->space, &request, why);
    free(part.path);
    json_decref(origin.options);
    json_decref(origin.inputs);
    json_decref(origin.counters);
    return self->committed;
}

static void save_stats(const crawl *self, crawl_counts counts, double seconds)
{
    json_t *stats = json_pack(
        "{s:s,s:b,s:f,s:I,s:I,s:I,s:I,s:I,s:o}", "job", "crawl", "committed", self->committed,
        "seconds", seconds, "output_rows", (json_int_t)counts.rows, "body_bytes",
        (json_int_t)counts.body_bytes, "retries", (json_int_t)counts.retries, "workers_lost",
        (json_int_t)self->ranks_lost, "handed_out_again", (json_int_t)counts.handed_out_again,
        "counters", counters_json(counts));
    failure trouble = {0};
    if (!report_file_save_json(self->config->stats, stats, &trouble)) {
        say("warning: %s", trouble.message);
    }
    json_decref(stats);
}

static void report_outcome(const crawl *self)
{
    const crawl_settings *config = self->config;
    crawl_counts counts = frontier_counts(self->front);
    double seconds = clock_now() - self->started;
    if (config->stats != NULL) {
        save_stats(self, counts, seconds);
    }
    if (self->committed && counts.unvisited > 0) {
        say("warning: %s left %" PRIu64 " of the known URLs unvisited",
            self->ran_out_of_time ? "--max-time" : "--max-pages", counts.unvisited);
    }
    if (self->committed && !config->quiet && config->output.kind != OUTPUT_PRINTED) {
        say("wrote %s in %.1f s; pages: %" PRIu64 " (%" PRIu64 " cut), redirects: %" PRIu64
            ", failures: %" PRIu64 ", disallowed: %" PRIu64,
            config->output.path, seconds, counts.pages, counts.cut, counts.redirects,
            counts.failures, counts.disallowed);
    }
}

void crawl_close(crawl *self)
{
    if (self->front != NULL) {
        report_outcome(self);
    }
    frontier_free(self->front);
    row_sorter_free(&self->rows);
    staging_dir_close(self->space);
    self->front = NULL;
    self->space = NULL;
}
