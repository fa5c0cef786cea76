#include "crawl/crawl.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "job/machine.h"
#include "paths/paths.h"
#include "report/side_file.h"

#define PROGRESS_SECONDS 5.0
#define REFRESH_SECONDS 1.0

static bool check_files(const crawl_settings *chosen, failure *why)
{
    if (chosen->ca_file != NULL && access(chosen->ca_file, R_OK) != 0) {
        return refuse_errno(why, "--ca-file: cannot read %s", chosen->ca_file);
    }
    run_paths paths = {.output = &chosen->output,
                       .stats = chosen->stats,
                       .scratch = chosen->scratch,
                       .option_file = chosen->ca_file};
    return output_check_schema(&chosen->output, &(result_schema){MR_BYTES, MR_BYTES, ORDER_BYTES},
                               why) &&
           paths_check(&paths, why) &&
           (chosen->scratch == NULL ||
            machine_prepare_scratch(chosen->scratch, note_sink_saying(), why));
}

bool crawl_open(crawl *self)
{
    const crawl_settings *chosen = self->chosen;
    const char *scratch_folder =
        chosen->scratch != NULL ? chosen->scratch : machine_default_scratch();
    if (check_files(chosen, &self->why)) {
        self->space = workspace_open(&chosen->output, scratch_folder != NULL ? scratch_folder : ".",
                                     &self->why);
    }
    if (self->space == NULL || !side_file_check("stats", chosen->stats, &self->why)) {
        return false;
    }
    const char *place = workspace_path(self->space);
    snprintf(self->guardian->workspace, sizeof self->guardian->workspace, "%s", place);
    scratch_folder = scratch_folder != NULL ? scratch_folder : place;
    self->started = self->last_progress = self->last_refresh = clock_now();
    /* The rest is for writing the result. */
    self->rows = pile_make(chosen->memory / 4, scratch_folder);
    self->front = frontier_new(chosen, chosen->memory / 4, scratch_folder,
                               (record_sink){pile_add, &self->rows}, &self->why);
    return self->front != NULL;
}

void crawl_take_signal(crawl *self, int number)
{
    if (number == SIGUSR1) {
        say("warning: SIGUSR1 asks a job to save and stop, but a crawl cannot resume: it goes on");
    } else if (number != 0) {
        interrupt_record(&self->guardian->stop, number);
        fail(&self->why, "stopped by signal %d (%s)", number, strsignal(number));
    }
}

void crawl_tend(crawl *self)
{
    double now = clock_now();
    crawl_take_signal(self, atomic_exchange(&self->guardian->signal, 0));
    if (self->chosen->max_time > 0 && now - self->started >= self->chosen->max_time) {
        self->ran_out_of_time = true;
        frontier_stop(self->front);
    }
    if (now - self->last_refresh >= REFRESH_SECONDS) {
        self->last_refresh = now;
        workspace_refresh(self->space);
    }
    if (now - self->last_progress >= PROGRESS_SECONDS && !self->chosen->quiet) {
        self->last_progress = now;
        crawl_tally tally = frontier_tally(self->front);
        say("%" PRIu64 " URLs done (%s), %" PRIu64 " more known", tally.rows,
            quantity_show_size(tally.body_bytes).text, tally.unvisited);
    }
}

/* Only what is the same in every mode. */
static json_t *counters_json(crawl_tally tally)
{
    return json_pack("{s:I,s:I,s:I,s:I,s:I,s:I}", "pages", (json_int_t)tally.pages, "pages_cut",
                     (json_int_t)tally.cut, "redirects", (json_int_t)tally.redirects, "failures",
                     (json_int_t)tally.failures, "disallowed", (json_int_t)tally.disallowed,
                     "unvisited", (json_int_t)tally.unvisited);
}

static bool add_to_part(void *writer, mr_bytes key, mr_bytes value, failure *why)
{
    return part_writer_add(writer, key, value, why);
}

/* An outage must not replace a good result with a list of failures. */
static bool check_worth_replacing(const crawl *self, failure *why)
{
    const output_spec *output = &self->chosen->output;
    const char *down = frontier_find_down_site(self->front);
    if (!workspace_replaces(self->space) ||
        (down == NULL && frontier_tally(self->front).pages > 0)) {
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
    const crawl_settings *chosen = self->chosen;
    provenance origin = {"crawl", json_from_options(chosen->given),
                         json_from_strings(&chosen->given->operands),
                         counters_json(frontier_tally(self->front))};
    finished_part part = {.path = string_format(why, "%s/pages", workspace_path(self->space))};
    commit_request request = {.schema = {MR_BYTES, MR_BYTES, ORDER_BYTES},
                              .origin = &origin,
                              .parts = &part,
                              .part_count = 1,
                              .memory = chosen->memory / 4,
                              .notes = note_sink_saying(),
                              .stop = &self->guardian->stop};
    part_writer *writer =
        part_writer_new(&(part_request){.output = &chosen->output, .schema = request.schema}, why);
    bool ok = ((origin.options != NULL && origin.inputs != NULL && origin.counters != NULL) ||
               fail_memory(why)) &&
              part.path != NULL && writer != NULL && part_writer_begin(writer, part.path, why) &&
              pile_drain(&self->rows, (record_sink){add_to_part, writer}, why) &&
              part_writer_end(writer, &origin, &part.summary, why);
    part_writer_free(writer);
    pile_free(&self->rows);
    self->committed = ok && (chosen->output.kind != OUTPUT_FOLDER || file_sync(part.path, why)) &&
                      workspace_commit(self->space, &request, why);
    free(part.path);
    json_decref(origin.options);
    json_decref(origin.inputs);
    json_decref(origin.counters);
    return self->committed;
}

static void save_stats(const crawl *self, crawl_tally tally, double seconds)
{
    json_t *stats =
        json_pack("{s:s,s:b,s:f,s:I,s:I,s:I,s:I,s:I,s:o}", "job", "crawl", "committed",
                  self->committed, "seconds", seconds, "output_rows", (json_int_t)tally.rows,
                  "body_bytes", (json_int_t)tally.body_bytes, "retries", (json_int_t)tally.retries,
                  "workers_lost", (json_int_t)self->ranks_lost, "handed_out_again",
                  (json_int_t)tally.handed_out_again, "counters", counters_json(tally));
    failure trouble = {0};
    if (!side_file_save_json(self->chosen->stats, stats, &trouble)) {
        say("warning: %s", trouble.message);
    }
    json_decref(stats);
}

static void tell_user(const crawl *self)
{
    const crawl_settings *chosen = self->chosen;
    crawl_tally tally = frontier_tally(self->front);
    double seconds = clock_now() - self->started;
    if (chosen->stats != NULL) {
        save_stats(self, tally, seconds);
    }
    if (self->committed && tally.unvisited > 0) {
        say("warning: %s left %" PRIu64 " of the known URLs unvisited",
            self->ran_out_of_time ? "--max-time" : "--max-pages", tally.unvisited);
    }
    if (self->committed && !chosen->quiet && chosen->output.kind != OUTPUT_PRINTED) {
        say("wrote %s in %.1f s; pages: %" PRIu64 " (%" PRIu64 " cut), redirects: %" PRIu64
            ", failures: %" PRIu64 ", disallowed: %" PRIu64,
            chosen->output.path, seconds, tally.pages, tally.cut, tally.redirects, tally.failures,
            tally.disallowed);
    }
}

void crawl_close(crawl *self)
{
    if (self->front != NULL) {
        tell_user(self);
    }
    frontier_free(self->front);
    pile_free(&self->rows);
    workspace_close(self->space);
    self->front = NULL;
    self->space = NULL;
}
