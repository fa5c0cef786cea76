/* aggregate: one row for each group of a table's rows. */
#include "table/aggregate.h"

#include "buffer.h"
#include "jobs.h"
#include "setup.h"
#include "table/projection.h"

/* Where a column of map's rows comes from. */
typedef struct column_source {
    size_t column;
    size_t tag;    /* the rows in which it is not null */
    bool is_empty; /* it has no values, and so is text, but stands for numbers */
} column_source;

typedef struct aggregate_state {
    agg_plan plan;
    mr_schema emitted;
    mr_field *fields; /* of `emitted` */
    mr_field *result_fields;
    column_source *sources;
    mr_column *columns;
    job_buffer zeros;
    job_buffer tags;
} aggregate_state;

static void destroy(void *context)
{
    aggregate_state *state = context;
    agg_query_free(&state->plan.query);
    free(state->plan.tags);
    free(state->fields);
    free(state->result_fields);
    free(state->sources);
    free(state->columns);
    free(state->zeros.data);
    free(state->tags.data);
    free(state);
}

static void emit_with_tag(mr_task *task, aggregate_state *state, const mr_batch *batch, size_t tag)
{
    const agg_plan *plan = &state->plan;
    const uint8_t *zeros = (const uint8_t *)state->zeros.data;
    for (size_t i = 0; i < state->emitted.count; i++) {
        column_source source = state->sources[i];
        state->columns[i] =
            source.is_empty ? (mr_column){zeros, NULL, zeros} : batch->columns[source.column];
        if (i >= plan->query.by_count && source.tag != tag) {
            state->columns[i].validity = zeros;
        }
    }
    if (plan->sorted_count > 0) {
        int64_t *tags = (int64_t *)(void *)state->tags.data;
        for (size_t row = 0; row < batch->rows; row++) {
            tags[row] = (int64_t)tag;
        }
        state->columns[plan->query.by_count] = (mr_column){.data = tags};
    }
    mr_emit_batch(task, &(mr_batch){&state->emitted, state->columns, batch->rows});
}

static void map(mr_task *task, const mr_batch *batch)
{
    aggregate_state *state = mr_state(task);
    size_t size = batch->rows * sizeof(int64_t);
    if (size >= state->zeros.capacity) {
        if (job_buffer_reserve(task, &state->tags, size) == NULL ||
            job_buffer_reserve(task, &state->zeros, size) == NULL) {
            return;
        }
        memset(state->zeros.data, 0, state->zeros.capacity);
    }
    for (size_t tag = 0; tag <= state->plan.sorted_count; tag++) {
        emit_with_tag(task, state, batch, tag);
    }
}

static bool is_time(const mr_field *field)
{
    return field->type == MR_DATE || field->type == MR_TIMESTAMP;
}

static bool suits(const agg_function *function, const mr_field *field)
{
    if (field->type == MR_INT64 || field->type == MR_DOUBLE || field->type == MR_BOOL) {
        return function->method != BY_QUANTILE || (field->length == 0 && field->type != MR_BOOL);
    }
    return is_time(field) ? function->takes_times : function->takes_text;
}

/* Returns its number among map's columns. */
static size_t add_column(aggregate_state *state, const mr_schema *input, column_source source)
{
    size_t at = state->emitted.count++;
    state->sources[at] = source;
    state->fields[at] = input->fields[source.column];
    state->fields[at].nullable = true;
    state->fields[at].descending = false;
    if (source.is_empty) {
        state->fields[at].type = MR_DOUBLE;
    }
    return at;
}

/* Refuses the job if the item's function does not take its column. */
static column_source source_of(mr_job *job, const mr_schema *input, const agg_item *item)
{
    const mr_field *field = &input->fields[item->column];
    if (item->function->state == MR_MIN || item->function->state == MR_MAX) {
        mr_job_check_order(job, 0, item->column);
    }
    if (suits(item->function, field)) {
        return (column_source){.column = item->column};
    }
    const char *origin = mr_job_column_origin(job, 0, item->column);
    if (origin[0] != '\0') {
        mr_job_refuse(job, "%s(%s) needs numbers, but the column holds %s: %s%s",
                      item->function->name, field->name, describe_type(field), origin,
                      field->type == MR_TEXT ? "; dates, times and booleans need --types" : "");
    }
    return (column_source){.column = item->column, .is_empty = true};
}

/* Items that sort the same column share it. */
static size_t tag_for(aggregate_state *state, const mr_schema *input, column_source source)
{
    size_t tags_at = state->plan.query.by_count;
    for (size_t tag = 1; tag <= state->plan.sorted_count; tag++) {
        if (strcmp(state->fields[tags_at + tag].name, input->fields[source.column].name) == 0 &&
            state->sources[tags_at + tag].is_empty == source.is_empty) {
            return tag;
        }
    }
    if (state->plan.sorted_count == 0) {
        state->fields[add_column(state, input, source)] = (mr_field){"tag", .type = MR_INT64};
    }
    source.tag = ++state->plan.sorted_count;
    add_column(state, input, source);
    return source.tag;
}

static void declare_map_rows(mr_job *job, aggregate_state *state, const mr_schema *input)
{
    agg_plan *plan = &state->plan;
    const agg_query *query = &plan->query;
    state->emitted = (mr_schema){.fields = state->fields};
    plan->sorted_count = 0;
    for (size_t i = 0; i < query->by_count; i++) {
        add_column(state, input, (column_source){.column = i});
    }
    for (size_t i = 0; i < query->count; i++) {
        const agg_item *item = &query->items[i];
        if (item->function->method != BY_STATE) {
            plan->tags[i] = tag_for(state, input, source_of(job, input, item));
        }
    }
    size_t column = state->emitted.key_count = state->emitted.count;
    for (const agg_item *item = query->items; item < query->items + query->count; item++) {
        if (item->column != MR_ALL_ROWS) {
            add_column(state, input, source_of(job, input, item));
        }
    }
    mr_job_set_schema(job, &state->emitted);
    for (const agg_item *item = query->items; item < query->items + query->count; item++) {
        mr_job_add_aggregate(job, item->function->state,
                             item->column != MR_ALL_ROWS ? column++ : MR_ALL_ROWS, item->name);
    }
    if (plan->sorted_count > 0) {
        mr_job_add_aggregate(job, MR_COUNT, MR_ALL_ROWS, "occurrences");
    }
}

static void plan_result(mr_job *job, aggregate_state *state, const mr_schema *aggregated)
{
    agg_plan *plan = &state->plan;
    const agg_query *query = &plan->query;
    mr_field *fields = state->result_fields;
    memcpy(fields, aggregated->fields, query->by_count * sizeof *fields);
    for (size_t i = 0; i < query->count; i++) {
        mr_field *field = &fields[query->by_count + i];
        *field = aggregated->fields[aggregated->key_count + i];
        if (query->items[i].function->method == BY_QUANTILE) {
            const mr_field *sorted = &aggregated->fields[query->by_count + plan->tags[i]];
            field->type = is_time(sorted) ? MR_TIMESTAMP : MR_DOUBLE;
            field->utc = sorted->utc;
            field->nullable = true;
        }
    }
    plan->result = (mr_schema){fields, query->by_count + query->count, query->by_count};
    for (size_t i = 0; i < plan->result.count; i++) {
        if (column_number(&plan->result, fields[i].name) < i) {
            mr_job_refuse(job, "the result would have two columns named \"%s\"%s", fields[i].name,
                          i < query->by_count ? "" : "; name one as in --agg 'n=count'");
        }
    }
}

static void bind(mr_job *job)
{
    aggregate_state *state = mr_job_state(job);
    declare_map_rows(job, state, mr_job_table_schema(job, 0));
    const mr_schema *aggregated = mr_job_aggregate_schema(job);
    if (aggregated == NULL) {
        return;
    }
    plan_result(job, state, aggregated);
    size_t by_count = state->plan.query.by_count;
    if (by_count == 0 || state->plan.sorted_count > 0) {
        mr_job_set_result_schema(job, &state->plan.result);
        mr_job_set_batch_reduce(job, agg_reduce, by_count);
        mr_job_set_hooks(job, MR_REDUCE, agg_begin_partition, agg_end_partition);
    }
}

static void setup(mr_job *job)
{
    aggregate_state *state = job_new_state(job, sizeof *state, destroy);
    if (state == NULL || !agg_query_parse(job, &state->plan.query)) {
        return;
    }
    const agg_query *query = &state->plan.query;
    size_t most = query->by_count + 1 + 2 * query->count;
    state->plan.tags = calloc(most, sizeof *state->plan.tags);
    state->fields = calloc(most, sizeof *state->fields);
    state->result_fields = calloc(most, sizeof *state->result_fields);
    state->sources = calloc(most, sizeof *state->sources);
    state->columns = calloc(most, sizeof *state->columns);
    if (state->plan.tags == NULL || state->fields == NULL || state->result_fields == NULL ||
        state->sources == NULL || state->columns == NULL) {
        mr_job_fail(job, "out of memory");
    }
    mr_job_use_columns(job, 0, query->columns.names, query->columns.count);
    if (query->by_count == 0) {
        mr_job_set_partitioner(job, first_partition);
    }
}

mr_job *aggregate_job(void)
{
    mr_job *job = mr_job_new("aggregate");
    mr_job_set_help(
        job,
        "Count, sum and summarise the rows of a table, in groups. The functions are count,\n"
        "count(C), distinct(C), sum(C), mean(C), min(C), max(C), var(C), std(C),\n"
        "median(C), quantile(C,Q), first(C) and last(C).",
        "millrace aggregate --by city --agg 'count,sum(amount)' orders.csv\n"
        "millrace aggregate --agg 'p99=quantile(ms,0.99),distinct(user)' logs/");
    mr_job_add_option(job, "by", 0, "COLUMNS", "Give a row for each value of these columns");
    mr_job_add_option(job, "agg", 0, "LIST",
                      "What to compute, such as 'count,avg=mean(v)' (required)");
    mr_job_add_table_options(job);
    mr_job_set_setup(job, setup);
    mr_job_set_bind(job, bind);
    mr_job_set_batch_map(job, map);
    return job;
}
