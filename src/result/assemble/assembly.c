#include "result/assemble/formats.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"

enum {
    PIECES_PER_WORKER = 2,
    /* More writers would only contend for the one file, and each reads a slice of every part. */
    MOST_PIECES = 256,
    LEAST_PIECE = 1 * MIB,
    LEAST_SLICE = 64 * KIB /* opening a part costs as much as reading this */
};

struct assembly {
    const staging_dir *staging;
    assembly_plan plan;
    uint32_t step;
    bool needs_new_file;
    buffer keys;
    string_list fragments;
    buffer sums;

    /* For each task of the step. */
    bool is_answered[MOST_PIECES];
    uint32_t attempts[MOST_PIECES];
    uint64_t sizes[MOST_PIECES];
};

static bool is_supported(const output_spec *output, const commit_request *request)
{
    return output->kind == OUTPUT_FILE &&
           ((OUTPUT_FORMATS[output->format].is_text && request->arrays.count == 0) ||
            (output->format == FORMAT_HDF5 && !output->compress));
}

static uint32_t count_pieces(const assembly_plan *plan, uint32_t workers, size_t memory)
{
    uint64_t bytes = 0;
    uint64_t largest_row = 1;
    for (size_t i = 0; i < plan->part_count; i++) {
        bytes += plan->parts[i].summary.bytes;
        largest_row = max_u64(largest_row, plan->parts[i].summary.largest_row);
    }
    uint64_t pieces =
        min_u64(min_u64((uint64_t)workers * PIECES_PER_WORKER, MOST_PIECES), bytes / LEAST_PIECE);
    if (pieces < 2 || plan->parts->summary.form == PART_FRAGMENT) {
        return (uint32_t)pieces;
    }
    /* A batch, which the survey reads, cannot hold a value of 2 GiB. */
    size_t columns = measured_columns(plan);
    if (largest_row > GIB ||
        (plan->arrays.count > 0 && plan->whole.schema.order != ORDER_NUMERIC) ||
        columns * PIECE_COLUMN_MEMORY > max_u64(memory / 2, 8 * MIB)) {
        return 0;
    }
    pieces = min_u64(pieces, max_u64(bytes / plan->part_count / LEAST_SLICE, 2));
    uint64_t for_each = piece_starts_samples(1) * largest_row + columns * sizeof(column_measure);
    return (uint32_t)min_u64(pieces, memory / 2 / for_each);
}

assembly *assembly_new(const staging_dir *staging, const commit_request *request, uint32_t workers,
                       failure *why)
{
    const output_spec *output = staging->output;
    assembly *self =
        workers > 1 && is_supported(output, request) ? array_new(1, sizeof *self, why) : NULL;
    if (self == NULL) {
        return NULL;
    }
    self->staging = staging;
    assembly_plan *plan = &self->plan;
    plan->whole = commit_choose_form(output, request);
    plan->arrays = request->arrays;
    part_merge_request all = {0};
    plan->parts = commit_list_parts(staging, request, &plan->whole, &all, why);
    plan->part_count = all.part_count;
    plan->pieces = plan->parts != NULL ? count_pieces(plan, workers, request->memory) : 0;
    char *folder = path_within(staging->path, ASSEMBLY_FOLDER, why);
    bool ok = plan->pieces >= 2 && folder != NULL &&
              output_check_schema(output, &plan->whole.schema, why) &&
              commit_choose_json_form(&all, request, &plan->whole, why) && folder_make(folder, why);
    free(folder);
    if (!ok) {
        assembly_free(self);
        return NULL;
    }
    return self;
}

void assembly_free(assembly *self)
{
    if (self != NULL) {
        assembly_plan_free(&self->plan);
        buffer_free(&self->keys);
        string_list_free(&self->fragments);
        buffer_free(&self->sums);
        free(self);
    }
}

static bool plan_survey(assembly *self, failure *why)
{
    assembly_plan *plan = &self->plan;
    plan->kind = STEP_SURVEY;
    for (size_t i = 0; i < plan->pieces * measured_columns(plan); i++) {
        buffer_append(&plan->measures, &(column_measure){0}, sizeof(column_measure));
    }
    return buffer_check(&plan->measures, why) && piece_starts_choose(plan, &self->keys, why);
}

/* A name is never used again, so a late attempt finds its own file or none. */
static bool plan_writing(assembly *self, failure *why)
{
    assembly_plan *plan = &self->plan;
    if (plan->file != NULL) {
        unlink(plan->file); /* or else it goes with the staging directory */
    }
    free(plan->file);
    string_list_free(&plan->logs);
    buffer_clear(&plan->addresses);
    buffer_clear(&plan->flags);
    plan->kind = STEP_WRITE;
    plan->file = assembly_path(self->staging->path, "file", self->step, why);
    self->needs_new_file = false;
    return plan->file != NULL && assembly_format_of(plan)->lay_out(plan, why) &&
           buffer_check(&plan->addresses, why);
}

static bool list_attempts(const assembly *self, string_list *paths, failure *why)
{
    bool ok = true;
    for (uint32_t task = 0; ok && task < self->plan.pieces; task++) {
        char *path = assembly_path(self->staging->path, "attempt", self->attempts[task], why);
        ok = path != NULL && string_list_add(paths, path, why);
        free(path);
    }
    return ok;
}

static bool take_fragments(assembly *self, failure *why)
{
    assembly_plan *plan = &self->plan;
    part_file *fragments = array_new(plan->pieces, sizeof *fragments, why);
    bool ok = fragments != NULL && list_attempts(self, &self->fragments, why);
    part_summary summary = {.form = PART_FRAGMENT};
    for (size_t i = 0; i < plan->part_count; i++) {
        summary.needs_exact |= plan->parts[i].summary.needs_exact;
    }
    for (uint32_t i = 0; ok && i < plan->pieces; i++) {
        summary.bytes = self->sizes[i];
        fragments[i] = (part_file){.path = self->fragments.items[i], .summary = summary};
    }
    free(plan->parts);
    plan->parts = fragments;
    plan->part_count = plan->pieces;
    string_list_free(&plan->surveys);
    return ok;
}

static bool advance(assembly *self, failure *why)
{
    assembly_plan *plan = &self->plan;
    switch (self->needs_new_file ? STEP_DONE : plan->kind) {
    case STEP_NONE:
        return plan->parts->summary.form == PART_FRAGMENT ? plan_writing(self, why)
                                                          : plan_survey(self, why);
    case STEP_SURVEY:
        plan->kind = STEP_RENDER;
        return list_attempts(self, &plan->surveys, why) &&
               (assembly_format_of(plan) == &TEXT_ASSEMBLY || plan_writing(self, why));
    case STEP_RENDER:
        return take_fragments(self, why) && plan_writing(self, why);
    case STEP_WRITE:
        plan->kind = STEP_COMPLETE;
        return list_attempts(self, &plan->logs, why);
    case STEP_COMPLETE:
        plan->kind = STEP_DONE;
        return true;
    default:
        return plan_writing(self, why);
    }
}

bool assembly_next_step(assembly *self, assembly_step *step, failure *why)
{
    const assembly_plan *plan = &self->plan;
    *step = (assembly_step){.number = ++self->step};
    if (!advance(self, why) || plan->kind == STEP_DONE) {
        return !failure_is_set(why);
    }
    memset(self->is_answered, 0, sizeof self->is_answered);
    step->tasks = plan->kind == STEP_COMPLETE ? 1 : plan->pieces;
    step->writes_file = plan->kind >= STEP_WRITE;
    char *path = assembly_path(self->staging->path, "plan", self->step, why);
    bool ok = path != NULL && assembly_plan_save(plan, path, why);
    free(path);
    return ok;
}

bool assembly_take_answer(assembly *self, uint32_t task, uint32_t attempt, mr_bytes answer,
                          failure *why)
{
    assembly_plan *plan = &self->plan;
    if (self->is_answered[task]) {
        return true;
    }
    self->is_answered[task] = true;
    self->attempts[task] = attempt;
    cursor in = cursor_over(answer);
    if (plan->kind == STEP_SURVEY) {
        in.failed = answer.size != plan->measures.size;
        for (size_t i = 0; !in.failed && i < answer.size / sizeof(column_measure); i++) {
            column_measure more;
            memcpy(&more, answer.data + i * sizeof more, sizeof more);
            measure_add(measure_of(&plan->measures, plan, 0, i), &more);
        }
    } else if (plan->kind == STEP_RENDER) {
        self->sizes[task] = cursor_u64(&in);
    } else if (plan->kind == STEP_WRITE) {
        buffer_append(&plan->flags, answer.data, answer.size);
    } else {
        in.failed = answer.size != assembly_format_of(plan)->count_sums(plan) * sizeof(uint64_t);
        buffer_clear(&self->sums);
        buffer_append(&self->sums, answer.data, answer.size);
    }
    return buffer_check(&self->sums, why) && buffer_check(&plan->flags, why) &&
           cursor_check(&in, "a rank's answer", why);
}

void assembly_abandon_file(assembly *self)
{
    self->needs_new_file = true;
}

bool assembly_finish(assembly *self, const provenance *origin, const char *path, failure *why)
{
    const assembly_plan *plan = &self->plan;
    const assembly_format *format = assembly_format_of(plan);
    return (format->describe == NULL ||
            format->describe(plan, origin, (uint64_t *)(void *)self->sums.data, why)) &&
           (rename(plan->file, path) == 0 || fail_errno(why, "cannot move %s", plan->file));
}
