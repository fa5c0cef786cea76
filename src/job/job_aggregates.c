/* The setters of millrace/aggregates.h. */
#include "job/job.h"

#include <stdlib.h>

#include "base/array.h"

void job_forget_aggregates(mr_job *job)
{
    aggregate_list_free(&job->aggregates);
    free(job->aggregate_schema);
    job->aggregate_schema = NULL;
    job->skips_nan = false;
}

static bool append_result(mr_job *job, mr_field result, failure *why)
{
    mr_schema grown = *job->schema;
    grown.count = grown.key_count;
    grown = job->aggregate_schema != NULL ? *job->aggregate_schema : grown;
    mr_field *fields = array_new(grown.count + 1, sizeof *fields, why);
    if (fields == NULL) {
        return false;
    }
    for (size_t i = 0; i < grown.count; i++) {
        fields[i] = grown.fields[i];
    }
    fields[grown.count++] = result;
    grown.fields = fields;
    mr_schema *copy = schema_copy(&grown, why);
    free(fields);
    free(job->aggregate_schema);
    job->aggregate_schema = copy;
    return copy != NULL;
}

void mr_job_add_aggregate(mr_job *job, mr_aggregate function, size_t column, const char *name)
{
    if (job == NULL || failure_is_set(&job->root->error)) {
        return;
    }
    failure *why = &job->root->error;
    if (job->schema == NULL || name == NULL ||
        (column != MR_ALL_ROWS && column >= job->schema->count)) {
        fail(why, "an aggregate needs a name, and a column of what mr_job_set_schema declared");
        return;
    }
    aggregate_list *list = &job->aggregates;
    aggregate_column added = {.function = function, .column = column, .skips_nan = job->skips_nan};
    if (column != MR_ALL_ROWS) {
        added.input = job->schema->fields[column];
    }
    if (aggregate_list_add(list, added, why)) {
        mr_field result = list->items[list->count - 1].result;
        result.name = name;
        append_result(job, result, why);
    }
}

void mr_job_skip_nan(mr_job *job)
{
    if (job != NULL) {
        job->skips_nan = true;
    }
}

const mr_schema *mr_job_aggregate_schema(const mr_job *job)
{
    return job != NULL && !failure_is_set(&job->root->error) ? job->aggregate_schema : NULL;
}

const char *job_find_flaw_in_aggregates(const mr_job *stage)
{
    if (stage->aggregate > MR_MAX) {
        return "gives mr_job_set_aggregate a function other than MR_SUM, MR_MIN or MR_MAX";
    }
    if (stage->aggregates.count > 0 && (stage->aggregate != 0 || stage->combine != NULL ||
                                        stage->reduce != NULL || stage->compare != NULL)) {
        return "adds aggregates, and so cannot set an aggregate, combine, reduce or key order";
    }
    return NULL;
}
