/* Keeps the first row of each key. Map drops the repeats within a split, and reduce the others. */
#include "jobs.h"
#include "setup.h"
#include "table/column_list.h"
#include "table/key_set.h"
#include "table/keyed_rows.h"

enum {
    /* Beyond the cache, looking a key up costs about as much as shuffling it. */
    MOST_SET_BYTES = 32 << 20
};

typedef struct distinct {
    column_list by;
    keyed_rows rows;
    size_t set_memory;
    job_buffer kept;

    /* Of the running task. */
    mr_builder *builder;
    key_set seen;
    uint64_t rows_seen;
    bool keys_repeat;
} distinct;

static void distinct_free(void *context)
{
    distinct *state = context;
    column_list_free(&state->by);
    keyed_rows_free(&state->rows);
    free(state->kept.data);
    free(state);
}

static void begin_map(mr_task *task)
{
    distinct *state = mr_state(task);
    state->builder = mr_builder_new(&state->rows.shuffled.schema);
    state->rows_seen = 0;
    state->keys_repeat = true;
}

static void begin_reduce(mr_task *task)
{
    distinct *state = mr_state(task);
    state->builder = mr_builder_new(&state->rows.restored.schema);
}

static void end_task(mr_task *task)
{
    distinct *state = mr_state(task);
    mr_builder_free(state->builder);
    key_set_free(&state->seen);
}

static void map(mr_task *task, const mr_batch *input)
{
    distinct *state = mr_state(task);
    const mr_batch *batch = projection_apply(&state->rows.shuffled, input);
    if (key_set_bytes(&state->seen) > state->set_memory) {
        state->keys_repeat = state->seen.count < state->rows_seen / 4 * 3;
        state->rows_seen = 0;
        key_set_free(&state->seen);
    }
    if (!state->keys_repeat) {
        mr_emit_batch(task, batch);
        return;
    }
    uint32_t next_new = state->seen.count;
    uint32_t *rows = reserve_rows(task, &state->kept, batch->rows);
    const mr_bytes *keys = mr_batch_keys(task, batch);
    if (rows == NULL || keys == NULL || !key_set_add(task, &state->seen, keys, batch->rows, rows)) {
        return;
    }
    size_t count = 0;
    for (uint32_t row = 0; row < batch->rows; row++) {
        if (rows[row] == next_new) {
            rows[count++] = row;
            next_new++;
        }
    }
    state->rows_seen += batch->rows;
    emit_rows(task, state->builder, batch, rows, count);
}

static void reduce(mr_task *task, const mr_batch *batch, const bool *starts_group)
{
    distinct *state = mr_state(task);
    uint32_t *rows = reserve_rows(task, &state->kept, batch->rows);
    if (rows == NULL) {
        return;
    }
    size_t count = 0;
    for (uint32_t row = 0; row < batch->rows; row++) {
        rows[count] = row;
        count += starts_group[row];
    }
    emit_rows(task, state->builder, projection_apply(&state->rows.restored, batch), rows, count);
}

static void bind(mr_job *job)
{
    distinct *state = mr_job_state(job);
    const mr_schema *input = mr_job_table_schema(job, 0);
    size_t key_count = state->by.count > 0 ? state->by.count : input->count;
    keyed_rows_free(&state->rows);
    for (size_t i = 0; i < key_count; i++) {
        size_t column = state->by.count > 0 ? mr_job_find_column(job, 0, state->by.names[i]) : i;
        if (column == SIZE_MAX) {
            return;
        }
        projection_add_key(job, &state->rows.shuffled, input->fields[column], column, false);
    }
    keyed_rows_declare(job, &state->rows, input);
    mr_job_set_batch_reduce(job, reduce, key_count);
    size_t memory = mr_job_spare_memory(job) / 3; /* the set doubles as it grows */
    state->set_memory = memory < MOST_SET_BYTES ? memory : MOST_SET_BYTES;
}

static void setup(mr_job *job)
{
    distinct *state = job_new_state(job, sizeof *state, distinct_free);
    if (state != NULL) {
        column_list_parse(job, &state->by, "by");
    }
}

mr_job *distinct_job(void)
{
    mr_job *job = mr_job_new("distinct");
    mr_job_set_help(job, "Keep the first of a table's equal rows. The result is sorted.",
                    "millrace distinct visits.csv\n"
                    "millrace distinct --ranks 4 --by url pages.jsonl -o unique.jsonl");
    mr_job_add_option(job, "by", 0, "COLUMNS", "Compare only these columns (all)");
    mr_job_add_table_options(job);
    mr_job_set_setup(job, setup);
    mr_job_set_bind(job, bind);
    mr_job_set_batch_map(job, map);
    mr_job_set_hooks(job, MR_MAP, begin_map, end_task);
    mr_job_set_hooks(job, MR_REDUCE, begin_reduce, end_task);
    mr_job_set_arrangement(job, MR_TOTAL_ORDER);
    return job;
}
