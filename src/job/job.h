/* The inside of a job's description. */
#ifndef JOB_JOB_H
#define JOB_JOB_H

#include <millrace/millrace.h>

#include "base/arena.h"
#include "base/json.h"
#include "base/options.h"
#include "combine/aggregate_list.h"
#include "input/table_input.h"
#include "record/order.h"
#include "result/array/array_set.h"

enum {
    PHASE_COUNT = MR_REDUCE + 1
};

typedef struct phase_hooks {
    mr_hook_fn *begin;
    mr_hook_fn *end;
} phase_hooks;

/* What mr_run leaves for the host to ask about. */
typedef struct run_record {
    failure why;
    counters totals;
    bool damaged;
} run_record;

/* A job, or one of its later stages. */
typedef struct job_arrays {
    string_list datasets;
    bool raw_values;
    bool allows_partial_rows;
    bool prefers_series;
    bool joins_files;
    bool were_run; /* so the next run may read others */

    /* Of mr_job_aggregate_over; `over` is empty if that was not called. */
    string_list over;
    mr_aggregate function;

    /* From the latest binding. */
    mr_variable *joined;
    size_t joined_count;
    arena memory;
} job_arrays;

struct mr_job {
    char *name;
    mr_job *root; /* the job, which is its own first stage */
    mr_job *next;

    /* These are the root's alone. */
    char *summary;
    char *examples;
    failure error;
    options options;       /* the common ones, then the job's own */
    size_t common_options; /* how many are common */
    string_list arguments; /* the options that may be given by position */
    string_list inputs;
    string_list code_files;
    string_list variables; /* of the environment, on which the rows depend */
    mr_command_line_fn *command_line_hook;
    void (*setup)(mr_job *job);
    void (*bind)(mr_job *job);
    size_t spare_memory;
    bool is_binding;
    bool keeps_checkpoint; /* after the commit too: it is one of several jobs of a script */
    buffer side_inputs;    /* of buffer */
    run_record latest_run;
    const char *autosave_folder; /* NULL, or in place of the front process's; borrowed */
    /* On rank 0, in place of the progress line. `share` is negative where it is not known. */
    void (*take_progress)(const char *text, double share);

    /* The input and the output, likewise. */
    size_t record_size;
    buffer delimiter; /* --delimiter, unescaped */
    table_input tables;
    mr_table_test_fn *table_test;
    bool has_table_options;
    bool has_column_option;
    job_arrays arrays;
    mr_hook_fn *source;
    bool has_items;
    uint64_t item_count;
    const uint64_t *item_nodes; /* NULL, or the one node that can map each item; borrowed */
    mr_row_fn *sink;
    mr_batch_fn *batch_sink;
    mr_hook_fn *commit_hook;
    mr_read_fn *read;
    mr_hook_fn *file_hook;
    mr_head_fn *read_head;
    mr_path_fn *is_whole;
    uint64_t split_count; /* or 0 */
    mr_sharing sharing;
    bool plans_by_input;
    bool prefers_large_splits;
    bool takes_command;
    mr_farm farm;
    table_input farm_inputs;
    bool reads_csv_records;

    /* Each stage has its own of the rest. */
    void *state;
    void (*destroy_state)(void *state);
    mr_map_fn *map;
    mr_row_fn *row_map;
    mr_batch_fn *batch_map;
    mr_reduce_fn *combine;
    mr_reduce_fn *reduce;
    mr_row_fn *rewrite;
    mr_batch_reduce_fn *batch_reduce;
    size_t group_columns;
    mr_schema *schema; /* of what map emits; NULL for plain pairs */
    mr_schema *result_schema;
    array_set result_arrays;
    aggregate_list aggregates;
    mr_schema *aggregate_schema; /* the key and the aggregates, if there are any */
    phase_hooks hooks[PHASE_COUNT];
    mr_partition_fn *partitioner;
    mr_compare_fn *compare;
    mr_group_fn *group;
    mr_job *loop_start;
    mr_again_fn *again;
    buffer caches;        /* of uint32_t: the stages whose rows it uses */
    mr_job *mapped_cache; /* one of those, or NULL */
    mr_dense_reduce_fn *dense_reduce;

    uint32_t number;
    /* Where they are not 0: about how many tasks each rank gets, even of a small input. */
    uint32_t splits_per_rank;
    uint32_t partitions_per_rank;
    mr_type key_type;
    mr_type value_type;
    mr_type result_key_type;
    mr_type result_value_type;
    mr_aggregate aggregate;       /* or 0 */
    mr_aggregate dense_aggregate; /* or 0 */
    mr_arrangement arrangement;
    uint32_t cached_until; /* the last stage before which its rows must be kept, if it is cached */

    bool has_own_state;
    bool has_types;
    bool has_result_types;
    bool maps_blocks;
    bool skips_nan;
    bool keeps_part_order;
    bool rereads_input;
    bool is_cached;
    bool is_pinned; /* its partitions are those of a cache */
    bool delivers;  /* it hands the rows to the sink */
};

/* Runs the job's setup, once, and checks that what it describes makes sense. */
bool job_complete(mr_job *job, failure *why);

/* The checks of job_complete that wait for job_bind, where the job needs that. */
bool job_check_stages(mr_job *job, failure *why);

/* The value of --column, or NULL. */
static inline const char *job_text_column(const mr_job *job)
{
    return job->root->has_column_option ? options_get(&job->root->options, "column") : NULL;
}

/* Whether a map of text gets its records from the table readers. */
static inline bool job_maps_table_text(const mr_job *job)
{
    return job_text_column(job) != NULL || job->root->reads_csv_records;
}

static inline bool job_reads_tables(const mr_job *job)
{
    return (job->root->batch_map != NULL || job_maps_table_text(job)) && job->root->source == NULL;
}

static inline bool job_has_farm(const mr_job *job)
{
    return job->root->farm.plan != NULL;
}

static inline bool job_joins_datasets(const mr_job *job)
{
    return job->root->arrays.joins_files && job->root->arrays.datasets.count > 0;
}

static inline bool job_needs_binding(const mr_job *job)
{
    return job->root->bind != NULL || job_reads_tables(job) || job_joins_datasets(job);
}

/* The part of job_complete that reads the options of tables. */
bool job_complete_tables(mr_job *job, failure *why);

/* NULL unless some of the files may be read as text. */
mr_table_test_fn *job_table_test(const mr_job *job);

/* The part of job_bind that decodes the joined datasets. */
bool job_bind_arrays(mr_job *job, mr_bytes encoded, failure *why);

/* Declares the result that mr_job_aggregate_over asked for. Errors go to the job. */
void job_bind_aggregate_over(mr_job *job);

/* Gives the job its tables, and runs its bind. Equal jobs get equal digests. */
bool job_bind(mr_job *job, mr_bytes tables, uint64_t *digest, failure *why);

/* NULL past the last. */
const mr_job *job_stage(const mr_job *job, uint32_t number);

typedef enum input_kind {
    INPUT_FILES,
    INPUT_SOURCE,
    INPUT_ITEMS,
    INPUT_ROWS /* of the stage that ran before */
} input_kind;

input_kind job_input_kind(const mr_job *stage);

static inline size_t job_cache_count(const mr_job *stage)
{
    return stage->caches.size / sizeof(uint32_t);
}

uint32_t job_cache_source(const mr_job *stage, size_t index);

/* Works out how long each cache lasts and which stages are pinned, and checks their use. */
bool job_plan_caches(mr_job *job, failure *why);

/* Whether every round that runs while the stage's cache lasts makes it anew. */
bool job_renews_cache(const mr_job *stage);

static inline bool job_has_hash_table(const mr_job *job)
{
    return job->aggregate != 0 || job->dense_aggregate != 0 || job->aggregates.count > 0;
}

/* Whether each key's values are brought together, by a reduce or in its place. */
static inline bool job_groups_values(const mr_job *job)
{
    return job->reduce != NULL || job->combine != NULL || job_has_hash_table(job) ||
           job->group_columns > 0;
}

static inline bool job_has_sink(const mr_job *job)
{
    return job->root->sink != NULL || job->root->batch_sink != NULL;
}

/* Whether a later stage gets the rows before it as batches. With no map it emits them. */
static inline bool job_takes_batches(const mr_job *stage)
{
    return stage->batch_map != NULL || (stage->row_map == NULL && stage->schema != NULL);
}

/* Whether map's batches may cross the shuffle whole, since nothing looks at single rows. */
static inline bool job_packs_batches(const mr_job *job)
{
    return job->arrangement == MR_INPUT_ORDER && job->schema != NULL &&
           job->schema->key_count == 0 && job->rewrite == NULL;
}

/* What is wrong with a stage's use of columns, or NULL. */
const char *job_find_flaw_in_columns(const mr_job *stage, const mr_job *before);
const char *job_find_flaw_in_aggregates(const mr_job *stage);

void job_forget_aggregates(mr_job *job);

/* Gives a stage that has no map, and declares no types, those of the rows before it. */
bool job_inherit_types(mr_job *stage, const mr_job *before, failure *why);

/* The columns of a stage's rows; NULL for plain pairs. */
const mr_schema *job_result_columns(const mr_job *job);

key_order job_key_order(const mr_job *job);
result_schema job_result_schema(const mr_job *job);

/* The options that were given, as an object of name to value; NULL without memory. */
json_t *job_options_json(const mr_job *job);

#endif
