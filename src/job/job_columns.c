/* The setters of millrace/tables.h for what a job emits and reduces. */
#include "job/job.h"

#include <search.h>
#include <stdlib.h>

#include "record/columns.h"
#include "record/row_codec.h"

static const char *find_flaw_in_field(const mr_field *field)
{
    if (field->type == MR_NONE || field->type < MR_TIMESTAMP) {
        return "has a type that columns cannot have";
    }
    if (field->length > 0 && !type_is_number(field->type)) {
        return "is a vector of something else than MR_INT64 or MR_DOUBLE";
    }
    return NULL;
}

static bool check_schema(const mr_schema *schema, failure *why)
{
    if (schema == NULL || schema->key_count > schema->count ||
        (schema->fields == NULL && schema->count > 0)) {
        return fail(why, "the job declares a schema that lacks its fields or its key's");
    }
    for (size_t i = 0; i < schema->count; i++) {
        const mr_field *field = &schema->fields[i];
        if (field->name == NULL) {
            return fail(why, "column %zu of the job's schema has no name", i);
        }
        const char *flaw = find_flaw_in_field(field);
        if (flaw != NULL) {
            return fail(why, "the column %s %s", field->name, flaw);
        }
    }
    return true;
}

static bool replace_schema(mr_job *job, mr_schema **kept, const mr_schema *schema)
{
    failure *why = &job->root->error;
    mr_schema *copy = check_schema(schema, why) ? schema_copy(schema, why) : NULL;
    free(*kept);
    *kept = copy;
    return copy != NULL;
}

void mr_job_set_schema(mr_job *job, const mr_schema *schema)
{
    if (job == NULL) {
        return;
    }
    job_forget_aggregates(job);
    if (replace_schema(job, &job->schema, schema)) {
        job->has_types = true;
        job->key_type = row_key_type(job->schema);
        job->value_type = row_value_type(job->schema);
    }
}

void mr_job_set_result_schema(mr_job *job, const mr_schema *schema)
{
    if (job != NULL && replace_schema(job, &job->result_schema, schema)) {
        job->has_result_types = true;
        job->result_key_type = row_key_type(job->result_schema);
        job->result_value_type = row_value_type(job->result_schema);
    }
}

void mr_job_set_batch_reduce(mr_job *job, mr_batch_reduce_fn *reduce, size_t group_columns)
{
    if (job != NULL) {
        job->batch_reduce = reduce;
        job->group_columns = reduce != NULL ? group_columns : 0;
    }
}

const mr_schema *job_result_columns(const mr_job *job)
{
    if (job->has_result_types) {
        return job->result_schema;
    }
    return job->aggregate_schema != NULL ? job->aggregate_schema : job->schema;
}

static mr_bytes group_by_columns(void *state, mr_bytes key)
{
    const mr_job *job = state;
    return row_key_prefix(job->schema, key, job->group_columns);
}

key_order job_key_order(const mr_job *job)
{
    if (job->group_columns > 0 && job->group_columns < job->schema->key_count) {
        return (key_order){job->key_type, NULL, group_by_columns, (void *)job};
    }
    return (key_order){job->key_type, job->compare, job->group, job->state};
}

bool job_inherit_types(mr_job *stage, const mr_job *before, failure *why)
{
    result_schema rows = job_result_schema(before);
    stage->key_type = rows.key;
    stage->value_type = rows.value;
    free(stage->schema);
    stage->schema = schema_is_table(&rows) ? schema_copy(&rows.table, why) : NULL;
    return stage->schema != NULL || !schema_is_table(&rows);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void keep_name(void *name)
{
    (void)name;
}

static bool has_repeated_names(const mr_schema *schema)
{
    void *seen = NULL;
    bool repeats = false;
    for (size_t i = 0; schema != NULL && i < schema->count && !repeats; i++) {
        const char *name = schema->fields[i].name;
        const char *const *found = (const char *const *)tsearch(name, &seen, compare_names);
        repeats = found != NULL && *found != name;
    }
    tdestroy(seen, keep_name);
    return repeats;
}

static const char *find_flaw_in_rows(const mr_job *stage, const mr_schema *incoming)
{
    if (stage->row_map != NULL && stage->batch_map != NULL) {
        return "has both a row map and a batch map";
    }
    if (incoming != NULL && !job_takes_batches(stage) && !row_is_pair(incoming)) {
        return stage->delivers ? "gets rows with columns, so it needs mr_job_set_batch_sink"
                               : "gets rows with columns, so it needs a batch map";
    }
    return NULL;
}

const char *job_find_flaw_in_columns(const mr_job *stage, const mr_job *before)
{
    const char *flaw = job_input_kind(stage) == INPUT_ROWS
                           ? find_flaw_in_rows(stage, job_result_columns(before))
                           : NULL;
    if (flaw != NULL) {
        return flaw;
    }
    if ((stage->next == NULL || stage->next->delivers) &&
        has_repeated_names(job_result_columns(stage))) {
        return "has two columns of the same name in its result";
    }
    if (stage->result_schema != NULL && stage->schema != NULL && !job_groups_values(stage) &&
        stage->batch_reduce == NULL && stage->rewrite == NULL &&
        !schema_equal(stage->schema, stage->result_schema)) {
        return "has a result schema, but no reduce that makes such rows";
    }
    if (stage->batch_reduce == NULL) {
        return NULL;
    }
    if (stage->schema == NULL) {
        return "has a batch reduce, so it needs mr_job_set_schema";
    }
    if (stage->group_columns > stage->schema->key_count) {
        return "groups by more columns than its key has";
    }
    if (stage->reduce != NULL || stage->rewrite != NULL || stage->aggregate != 0 ||
        stage->compare != NULL || stage->group != NULL) {
        return "has a batch reduce, and so cannot have a reduce, rewrite, aggregate, key order or "
               "grouping";
    }
    return NULL;
}
