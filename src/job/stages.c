/* A job's chain of stages, and checking it as a whole. */
#include "job/job.h"

#include "base/array.h"
#include "input/input.h"

mr_job *mr_job_add_stage(mr_job *job, const char *name)
{
    if (job == NULL) {
        return NULL;
    }
    mr_job *root = job->root;
    mr_job *stage = array_new(1, sizeof *stage, &root->error);
    if (stage == NULL) {
        return NULL;
    }
    mr_job *last = root;
    while (last->next != NULL) {
        last = last->next;
    }
    last->next = stage;
    stage->root = root;
    stage->number = last->number + 1;
    stage->name = string_copy(name != NULL ? name : "stage", &root->error);
    return stage;
}

void mr_job_reread_input(mr_job *stage)
{
    if (stage != NULL) {
        stage->rereads_input = true;
    }
}

void mr_job_set_loop(mr_job *first, mr_job *last, mr_again_fn *again)
{
    if (first == NULL || last == NULL) {
        return;
    }
    if (first->root != last->root || first->number > last->number) {
        fail(&last->root->error, "a loop must go back to the same stage or an earlier one");
        return;
    }
    last->loop_start = first;
    last->again = again;
}

void mr_job_set_dense_aggregate(mr_job *stage, mr_aggregate aggregate)
{
    if (stage != NULL && (aggregate < MR_SUM || aggregate > MR_MAX)) {
        fail(&stage->root->error, "a dense aggregate must be MR_SUM, MR_MIN or MR_MAX");
    } else if (stage != NULL) {
        stage->dense_aggregate = aggregate;
    }
}

void mr_job_set_dense_reduce(mr_job *stage, mr_dense_reduce_fn *reduce)
{
    if (stage != NULL) {
        stage->dense_reduce = reduce;
    }
}

const mr_job *job_stage(const mr_job *job, uint32_t number)
{
    const mr_job *stage = job->root;
    while (stage != NULL && stage->number != number) {
        stage = stage->next;
    }
    return stage;
}

input_kind job_input_kind(const mr_job *stage)
{
    if (stage->number > 0 && !stage->rereads_input) {
        return INPUT_ROWS;
    }
    if (stage->root->has_items) {
        return INPUT_ITEMS;
    }
    return stage->root->source != NULL ? INPUT_SOURCE : INPUT_FILES;
}

static bool asks_for_another_format(const mr_job *stage)
{
    const mr_job *root = stage->root;
    return (stage->record_size > 0 && stage->record_size != root->record_size) ||
           (stage->read != NULL && stage->read != root->read) ||
           (stage->arrays.datasets.count > 0 &&
            (root->arrays.datasets.count == 0 ||
             strcmp(stage->arrays.datasets.items[0], root->arrays.datasets.items[0]) != 0));
}

static const char *find_flaw_in_input(const mr_job *stage)
{
    const mr_job *root = stage->root;
    switch (job_input_kind(stage)) {
    case INPUT_ROWS:
        return stage->map != NULL ? "reads rows, so it needs a row map instead of a map" : NULL;
    case INPUT_SOURCE:
        return stage->map != NULL || stage->row_map != NULL || stage->batch_map != NULL
                   ? "has both a source and a map"
                   : NULL;
    case INPUT_ITEMS:
        return stage->map == NULL || stage->row_map != NULL || stage->batch_map != NULL
                   ? "has numbered items, so it needs a map and no other"
                   : NULL;
    case INPUT_FILES:
        break;
    }
    if (asks_for_another_format(stage)) {
        return "reads the input again, and so cannot have a format of its own";
    }
    if (root->table_test != NULL) {
        if (stage->batch_map == NULL || stage->map == NULL || root->read != NULL ||
            root->record_size > 0) {
            return "has a table test, so it needs a batch map and a map, and no reader or record "
                   "size";
        }
    } else if ((job_reads_tables(stage) && !job_maps_table_text(stage)) ||
               stage->batch_map != NULL) {
        bool is_plain = stage->batch_map != NULL && root->batch_map != NULL && stage->map == NULL &&
                        stage->row_map == NULL && root->read == NULL && root->record_size == 0 &&
                        root->read_head == NULL && root->file_hook == NULL;
        return is_plain ? NULL
                        : "reads tables, so it needs a batch map, and no other map, reader, record "
                          "size or file hook";
    }
    if (root->read != NULL && (root->record_size > 0 || stage->map == NULL)) {
        return "has a reader, so it needs a map and no record size";
    }
    if (root->arrays.datasets.count > 0 &&
        (root->read != NULL || root->record_size > 0 || stage->map == NULL)) {
        return "reads a dataset, so it needs a map, and no reader or record size";
    }
    if (stage->map == NULL && stage->row_map == NULL) {
        return "has no map function";
    }
    if ((root->map != NULL && stage->map == NULL) ||
        (root->row_map != NULL && stage->row_map == NULL)) {
        return "reads the input again, so it needs the same kinds of map as the first stage";
    }
    return NULL;
}

static const char *find_flaw_in_dense_keys(const mr_job *stage)
{
    if (stage->dense_aggregate == 0) {
        return stage->dense_reduce != NULL ? "has a dense reduce, but no dense aggregate" : NULL;
    }
    if (stage->key_type != MR_INT64 || !type_is_number(stage->value_type) ||
        stage->schema != NULL) {
        return "has a dense aggregate, so it needs pairs of an MR_INT64 and a number";
    }
    bool has_more = stage->aggregate != 0 || stage->combine != NULL || stage->partitioner != NULL ||
                    stage->compare != NULL || stage->group != NULL ||
                    stage->arrangement != MR_HASHED ||
                    (stage->reduce != NULL && stage->dense_reduce != NULL);
    return has_more ? "has a dense aggregate, so it cannot also combine, partition, order or group"
                      " keys, or have two reduce functions"
                    : NULL;
}

/* What is wrong with the description, or NULL. */
static const char *find_flaw(const mr_job *stage, const mr_job *before)
{
    if (stage->aggregate != 0 && stage->combine != NULL) {
        return "has both an aggregate and a combine function";
    }
    if (stage->aggregate != 0 && !type_is_number(stage->value_type)) {
        return "aggregates values that are no numbers";
    }
    if (stage->rewrite != NULL && job_groups_values(stage)) {
        return "has a rewrite function, and so cannot reduce or combine";
    }
    if (stage->arrangement == MR_INPUT_ORDER && job_groups_values(stage)) {
        return "keeps input order, and so cannot reduce or combine";
    }
    if (stage->arrangement != MR_HASHED && stage->partitioner != NULL) {
        return "has both a partitioner and an arrangement that chooses the partitions";
    }
    if (stage->group != NULL && stage->reduce == NULL) {
        return "groups keys, but has no reduce function";
    }
    const char *flaw = job_find_flaw_in_columns(stage, before);
    flaw = flaw != NULL ? flaw : job_find_flaw_in_aggregates(stage);
    flaw = flaw != NULL ? flaw : find_flaw_in_dense_keys(stage);
    return flaw != NULL ? flaw : find_flaw_in_input(stage);
}

/* How a stage that only passes on the rows of `maker` leaves them in their order. */
static mr_arrangement arrangement_that_keeps(const mr_job *maker)
{
    result_schema schema = job_result_schema(maker);
    return schema_is_sorted(&schema) ? maker->arrangement : MR_INPUT_ORDER;
}

/* Only the end of a pass tells whether it was a loop's last, too late for it to write the result;
 * and a sink may only get rows that are final. So each takes one more stage. */
static void add_closing_stages(mr_job *job)
{
    mr_job *last = job;
    while (last->next != NULL) {
        last = last->next;
    }
    if (job_has_sink(job) && !last->delivers) {
        mr_job *delivery = mr_job_add_stage(job, "sink");
        if (delivery != NULL) {
            delivery->delivers = true;
        }
    } else if (last->again != NULL) {
        mr_job *output = mr_job_add_stage(job, "output");
        if (output != NULL) {
            output->arrangement = arrangement_that_keeps(last);
        }
    }
}

static bool complete_stage(mr_job *stage, const mr_job *before, failure *why)
{
    mr_job *root = stage->root;
    if (!stage->has_own_state) {
        stage->state = root->state;
    }
    if (stage->delivers) {
        stage->row_map = root->sink;
        stage->batch_map = root->batch_sink;
    }
    if (job_input_kind(stage) == INPUT_ROWS && stage->row_map == NULL && stage->batch_map == NULL &&
        !stage->has_types && !job_inherit_types(stage, before, why)) {
        return false;
    }
    if (stage->dense_aggregate != 0 && !stage->has_types && stage->key_type == MR_BYTES) {
        stage->key_type = MR_INT64;
    }
    if ((stage->aggregate != 0 || stage->dense_aggregate != 0) && stage->value_type == MR_BYTES) {
        stage->value_type = MR_INT64;
    }
    const char *flaw = find_flaw(stage, before);
    return flaw == NULL ||
           fail(why, "the %s %s %s", stage == root ? "job" : "stage", stage->name, flaw);
}

bool job_complete(mr_job *job, failure *why)
{
    if (job != job->root) {
        return fail(why, "the stage %s cannot be run without its job", job->name);
    }
    void (*setup)(mr_job *) = job->setup;
    job->setup = NULL;
    if (setup != NULL && !failure_is_set(&job->error)) {
        setup(job);
    }
    add_closing_stages(job);
    const char *delimiter = options_get(&job->options, "delimiter");
    buffer_clear(&job->delimiter);
    delimiter_unescape(delimiter != NULL ? delimiter : "", &job->delimiter);
    if (failure_is_set(&job->error)) {
        return fail_as(why, &job->error);
    }
    return buffer_check(&job->delimiter, why) && job_complete_tables(job, why) &&
           (job_needs_binding(job) || job_check_stages(job, why));
}

bool job_check_stages(mr_job *job, failure *why)
{
    bool ok = job_plan_caches(job, why);
    for (mr_job *stage = job, *before = job; ok && stage != NULL; stage = stage->next) {
        ok = complete_stage(stage, stage->mapped_cache != NULL ? stage->mapped_cache : before, why);
        stage->arrays.were_run = true;
        before = stage;
    }
    return ok;
}
