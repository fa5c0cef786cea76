#include "request.h"

#include <stdlib.h>

#include "base/array.h"
#include "job/job.h"
#include "jobs.h"

static const struct {
    const char *name;
    mr_job *(*make)(void);
} TABLE_JOBS[] = {{"aggregate", aggregate_job},
                  {"distinct", distinct_job},
                  {"join", join_job},
                  {"select", select_job},
                  {"sort", sort_job}};

static cursor next_list(cursor *in)
{
    return cursor_over(frame_bytes(in));
}

static bool has_more(const cursor *list)
{
    return list->rest.size > 0 && !list->failed;
}

bool request_read(request *self, mr_bytes body, failure *why)
{
    cursor in = cursor_over(body);
    self->directory = frame_text(&in);
    self->session_folder = frame_text(&in);
    self->cache_parent = frame_text(&in);
    self->unused_caches = next_list(&in);
    self->job = in;
    return cursor_check(&in, "the driver's request", why);
}

static void use_columns(mr_job *job, cursor names)
{
    const char **all = array_new(names.rest.size / 16 + 1, sizeof *all, &job->error);
    size_t count = 0;
    for (; all != NULL && has_more(&names); count++) {
        all[count] = frame_text(&names);
    }
    if (count > 0) {
        mr_job_use_columns(job, 0, all, count);
    }
    free(all);
}

static void set_input(mr_job *job, cursor *in)
{
    frame_kind kind = (frame_kind)frame_number(in);
    cursor details = next_list(in);
    if (kind == FRAME_ITEMS) {
        mr_job_set_items(job, frame_number(&details));
        mr_job_set_map(job, attempt_map_item);
        mr_bytes nodes = frame_bytes(&details);
        job->item_nodes = nodes.size > 0 ? (const void *)nodes.data : NULL;
    } else if (kind == FRAME_LINES) {
        mr_job_add_column_option(job);
        mr_job_set_block_map(job, attempt_map_lines);
    } else if (kind == FRAME_TABLE) {
        mr_job_add_table_options(job);
        mr_job_set_batch_map(job, attempt_map_batch);
        use_columns(job, details);
    } else if (kind == FRAME_ARRAY) {
        mr_job_set_dataset(job, frame_text(&details));
        mr_job_set_raw_values(job, frame_number(&details) != 0);
        mr_job_join_datasets(job);
        mr_job_set_block_map(job, attempt_map_array);
    } else {
        mr_job_set_row_map(job, attempt_map_value);
    }
}

/* Only a job without a shuffle makes a table. */
static void set_schema(mr_job *job, cursor columns)
{
    mr_field *fields = array_new(columns.rest.size / 40 + 1, sizeof *fields, &job->error);
    size_t count = 0;
    for (; fields != NULL && has_more(&columns); count++) {
        fields[count].name = frame_text(&columns);
        fields[count].type = (mr_type)frame_number(&columns);
        fields[count].length = (uint32_t)frame_number(&columns);
        fields[count].nullable = frame_number(&columns) != 0;
        fields[count].utc = frame_number(&columns) != 0;
    }
    if (count > 0) {
        mr_job_set_schema(job, &(mr_schema){fields, count, 0});
    }
    free(fields);
}

/* Each shuffle is a stage without a map. A total order takes a sample first, and so samples the
 * stored pairs, rather than calling the user's functions twice. */
static mr_job *python_job(cursor *in, attempts *state)
{
    mr_job *job = mr_job_new("python");
    if (job == NULL) {
        return NULL;
    }
    mr_job_add_option(job, "functions", 0, "DIGEST", "What a checkpoint must have been made by");
    mr_job_set_state(job, state, attempts_free);
    state->plan = frame_bytes(in);
    set_input(job, in);
    job->splits_per_rank = (uint32_t)frame_number(in);
    mr_job_set_arrangement(job, MR_INPUT_ORDER);
    mr_job_set_hooks(job, MR_MAP, attempt_begin, attempt_end);
    mr_job *last = job;
    for (cursor shuffles = next_list(in); has_more(&shuffles);) {
        last = mr_job_add_stage(job, frame_text(&shuffles));
        if (last == NULL) {
            return job;
        }
        last->partitions_per_rank = (uint32_t)frame_number(&shuffles);
        mr_job_set_arrangement(last, MR_TOTAL_ORDER);
        mr_job_set_reduce(last, attempt_reduce);
        mr_job_set_hooks(last, MR_REDUCE, attempt_begin, attempt_end);
        mr_job_keep_part_order(last);
    }
    cursor columns = next_list(in);
    if (has_more(&columns)) {
        set_schema(job, columns);
        state->schema = job->schema;
    } else {
        mr_type value = frame_number(in) != 0 ? MR_BYTES : MR_NONE;
        (last == job ? mr_job_set_types : mr_job_set_result_types)(last, MR_BYTES, value);
    }
    return job;
}

static mr_job *named_job(const char *name, cursor *in, attempts *state)
{
    for (size_t i = 0; i < COUNT_OF(TABLE_JOBS); i++) {
        if (strcmp(name, TABLE_JOBS[i].name) == 0) {
            return TABLE_JOBS[i].make();
        }
    }
    return python_job(in, state);
}

mr_job *request_make_job(const request *self, attempts *state)
{
    cursor in = self->job;
    const char *name = frame_text(&in);
    cursor given = next_list(&in);
    cursor inputs = next_list(&in);
    cursor modules = next_list(&in);
    const char *autosave_folder = frame_text(&in);
    mr_job *job = named_job(name, &in, state);
    if (job == NULL) {
        return NULL;
    }
    while (has_more(&given)) {
        const char *option_name = frame_text(&given);
        bool is_flag = frame_number(&given) != 0;
        mr_job_set_option(job, option_name, is_flag ? NULL : frame_text(&given));
    }
    while (has_more(&inputs)) {
        mr_job_add_input(job, frame_text(&inputs));
    }
    while (has_more(&modules)) {
        mr_job_depend_on(job, frame_text(&modules));
    }
    job->keeps_checkpoint = true;
    job->autosave_folder = *autosave_folder != '\0' ? autosave_folder : NULL;
    cursor_check(&in, "the driver's request", &job->error);
    return job;
}
