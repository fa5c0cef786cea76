/* What a job computes: the setters of millrace/job.h. */
#include "job/job.h"

#include <stdlib.h>

#include "job/settings.h"

/* Setters accept the NULL of a failed mr_job_new. */
#define SET(job, field, value) ((job) != NULL ? (void)((job)->field = (value)) : (void)0)

mr_job *mr_job_new(const char *name)
{
    mr_job *job = calloc(1, sizeof *job);
    if (job == NULL) {
        return NULL;
    }
    job->root = job;
    job->name = string_copy(name != NULL ? name : "job", &job->error);
    if (job->name == NULL || !settings_declare_options(&job->options, &job->error)) {
        mr_job_free(job);
        return NULL;
    }
    job->common_options = job->options.count;
    return job;
}

static void free_stages(mr_job *job)
{
    if (job->next != NULL) {
        free_stages(job->next);
    }
    for (size_t at = 0; at < job->side_inputs.size; at += sizeof(buffer)) {
        buffer_free((buffer *)(void *)(job->side_inputs.data + at));
    }
    buffer_free(&job->side_inputs);
    counters_free(&job->latest_run.totals);
    mr_job_set_state(job, NULL, NULL);
    table_input_free(&job->tables);
    table_input_free(&job->farm_inputs);
    options_free(&job->options);
    string_list_free(&job->arguments);
    string_list_free(&job->inputs);
    string_list_free(&job->code_files);
    string_list_free(&job->variables);
    buffer_free(&job->delimiter);
    buffer_free(&job->caches);
    free(job->name);
    free(job->summary);
    free(job->examples);
    string_list_free(&job->arrays.datasets);
    string_list_free(&job->arrays.over);
    arena_free(&job->arrays.memory);
    job_forget_aggregates(job);
    free(job->schema);
    free(job->result_schema);
    array_set_free(&job->result_arrays);
    free(job);
}

void mr_job_free(mr_job *job)
{
    if (job != NULL && job == job->root) {
        free_stages(job);
    }
}

const char *mr_job_error(const mr_job *job)
{
    if (job == NULL) {
        return "out of memory";
    }
    const mr_job *root = job->root;
    return failure_is_set(&root->error) ? root->error.message : root->latest_run.why.message;
}

void mr_job_set_state(mr_job *job, void *state, void (*destroy)(void *state))
{
    if (job == NULL) {
        if (destroy != NULL && state != NULL) {
            destroy(state);
        }
        return;
    }
    if (job->destroy_state != NULL && job->state != NULL && job->state != state) {
        job->destroy_state(job->state);
    }
    job->has_own_state = true;
    job->state = state;
    job->destroy_state = destroy;
}

void *mr_job_state(const mr_job *job)
{
    return job != NULL ? job->state : NULL;
}

static bool check_types(mr_job *job, mr_type key, mr_type value)
{
    return job != NULL &&
           ((key > MR_NONE && value >= MR_NONE) ||
            fail(&job->root->error, "the job declares a type that keys or values cannot have"));
}

void mr_job_set_types(mr_job *job, mr_type key, mr_type value)
{
    if (check_types(job, key, value)) {
        job_forget_aggregates(job);
        free(job->schema);
        job->schema = NULL;
        job->has_types = true;
        job->key_type = key;
        job->value_type = value;
    }
}

void mr_job_set_result_types(mr_job *job, mr_type key, mr_type value)
{
    if (check_types(job, key, value)) {
        free(job->result_schema);
        job->result_schema = NULL;
        job->has_result_types = true;
        job->result_key_type = key;
        job->result_value_type = value;
    }
}

void mr_job_set_map(mr_job *job, mr_map_fn *map)
{
    SET(job, map, map);
    SET(job, maps_blocks, false);
}

void mr_job_set_block_map(mr_job *job, mr_map_fn *map)
{
    SET(job, map, map);
    SET(job, maps_blocks, true);
}

void mr_job_set_row_map(mr_job *job, mr_row_fn *map)
{
    SET(job, row_map, map);
}

void mr_job_set_reader(mr_job *job, mr_read_fn *read, mr_sharing sharing)
{
    SET(job, read, read);
    SET(job, sharing, sharing);
}

void mr_job_set_record_size(mr_job *job, size_t size)
{
    SET(job, record_size, size);
}

void mr_job_set_farm(mr_job *job, const mr_farm *farm)
{
    if (job != NULL &&
        ((farm->noun != NULL && farm->plan != NULL && farm->run != NULL) ||
         fail(&job->root->error, "a farm needs a noun, a plan and a run function"))) {
        job->root->farm = *farm;
    }
}

void mr_job_set_items(mr_job *job, uint64_t count)
{
    SET(job, root->has_items, true);
    SET(job, root->item_count, count);
}

void mr_job_prefer_large_splits(mr_job *job)
{
    SET(job, root->prefers_large_splits, true);
}

void mr_job_plan_by_input(mr_job *job)
{
    SET(job, plans_by_input, true);
}

void mr_job_set_split_count(mr_job *job, uint64_t count)
{
    SET(job, root->split_count, count);
}

void mr_job_keep_files_whole(mr_job *job, mr_path_fn *is_whole)
{
    SET(job, root->is_whole, is_whole);
}

void mr_job_set_head_reader(mr_job *job, mr_head_fn *read)
{
    SET(job, root->read_head, read);
}

void mr_job_read_csv_records(mr_job *job, mr_head_fn *read)
{
    SET(job, root->read_head, read);
    SET(job, root->reads_csv_records, true);
    mr_job_use_columns(job, 0, NULL, 0);
}

void mr_job_set_file_hook(mr_job *job, mr_hook_fn *begin)
{
    SET(job, file_hook, begin);
}

void mr_job_set_aggregate(mr_job *job, mr_aggregate aggregate)
{
    SET(job, aggregate, aggregate);
}

void mr_job_set_combine(mr_job *job, mr_reduce_fn *combine)
{
    SET(job, combine, combine);
}

void mr_job_set_reduce(mr_job *job, mr_reduce_fn *reduce)
{
    SET(job, reduce, reduce);
}

void mr_job_set_rewrite(mr_job *job, mr_row_fn *rewrite)
{
    SET(job, rewrite, rewrite);
}

void mr_job_set_arrangement(mr_job *job, mr_arrangement arrangement)
{
    SET(job, arrangement, arrangement);
}

void mr_job_set_partitioner(mr_job *job, mr_partition_fn *partition)
{
    SET(job, partitioner, partition);
}

void mr_job_set_key_order(mr_job *job, mr_compare_fn *compare)
{
    SET(job, compare, compare);
}

void mr_job_set_grouping(mr_job *job, mr_group_fn *group)
{
    SET(job, group, group);
}

void mr_job_keep_part_order(mr_job *job)
{
    SET(job, keeps_part_order, true);
}

void mr_job_set_hooks(mr_job *job, mr_phase phase, mr_hook_fn *begin, mr_hook_fn *end)
{
    if (job != NULL && ((unsigned)phase < PHASE_COUNT ||
                        fail(&job->root->error, "mr_job_set_hooks: no such phase"))) {
        job->hooks[phase] = (phase_hooks){begin, end};
    }
}

result_schema job_result_schema(const mr_job *job)
{
    const mr_schema *columns = job_result_columns(job);
    result_schema schema = {.key = job->has_result_types ? job->result_key_type : job->key_type,
                            .value =
                                job->has_result_types ? job->result_value_type : job->value_type};
    if (columns != NULL) {
        schema = schema_of_table(columns);
    }
    if (job->arrangement == MR_INPUT_ORDER) {
        schema.order = ORDER_INPUT;
    } else if (job->keeps_part_order || (job->compare != NULL && job->group == NULL) ||
               (columns != NULL && columns->key_count == 0)) {
        schema.order = ORDER_CUSTOM;
    } else {
        schema.order = type_is_number(schema.key) ? ORDER_NUMERIC : ORDER_BYTES;
    }
    return schema;
}
