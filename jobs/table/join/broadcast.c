/* The broadcast hash join: each rank indexes the small side, and maps the other in input order. */
#include "table/join/output.h"
#include "table/key_set.h"

typedef struct broadcast_join {
    size_t small_side;
    size_t memory;
    job_buffer numbers; /* of a batch's keys */
    join_output output;

    /* The small side. It is kept from one task to the next once `rows` is set. */
    mr_builder *builder;
    const mr_batch *rows;
    size_t row_count;
    size_t bytes;
    size_t most_row_bytes;
    key_set keys;
    job_buffer first_rows; /* for each key */
    job_buffer next_rows;  /* for each row, the next of its key; its key's number while loading */
} broadcast_join;

static broadcast_join *method_of(const mr_task *task)
{
    return ((join_plan *)mr_state(task))->method;
}

static void forget_small_side(broadcast_join *join)
{
    mr_builder_free(join->builder);
    key_set_free(&join->keys);
    join->builder = NULL;
    join->row_count = join->bytes = 0;
}

static void broadcast_join_free(void *method)
{
    broadcast_join *join = method;
    forget_small_side(join);
    free(join->numbers.data);
    free(join->first_rows.data);
    free(join->next_rows.data);
    free(join);
}

static void load_batch(mr_task *task, const mr_batch *input)
{
    join_plan *plan = mr_state(task);
    broadcast_join *join = plan->method;
    const mr_batch *batch = join_view(task, &plan->sides[join->small_side], input);
    const mr_bytes *keys = mr_batch_keys(task, batch);
    uint32_t *numbers = reserve_rows(task, &join->next_rows, join->row_count + input->rows);
    uint32_t *rows = reserve_rows(task, &join->numbers, input->rows);
    if (keys == NULL || numbers == NULL || rows == NULL ||
        !key_set_add(task, &join->keys, keys, batch->rows, numbers + join->row_count)) {
        return;
    }
    for (uint32_t row = 0; row < batch->rows; row++) {
        rows[row] = row;
    }
    append_rows(join->builder, batch, rows, batch->rows);
    join->row_count += batch->rows;
    join->bytes += batch_bytes(batch) + 2 * sizeof(uint32_t) * batch->rows;
    if (join->bytes + key_set_bytes(&join->keys) > join->memory) {
        mr_cancel_broadcast(task);
    }
}

static void load_small_side(mr_task *task, join_plan *plan, broadcast_join *join)
{
    forget_small_side(join);
    join->builder = mr_builder_new(&plan->sides[join->small_side].view.schema);
    mr_read_table(task, join->small_side, load_batch);
    const mr_batch *rows = mr_builder_take(join->builder);
    uint32_t *first = reserve_rows(task, &join->first_rows, join->keys.count);
    uint32_t *next = reserve_rows(task, &join->next_rows, join->row_count);
    if (rows == NULL || first == NULL || next == NULL || mr_should_stop(task)) {
        mr_fail(task, "could not load the smaller table");
        return;
    }
    memset(first, 0xff, join->keys.count * sizeof *first);
    for (uint32_t row = (uint32_t)join->row_count; row-- > 0;) {
        uint32_t key = next[row];
        next[row] = first[key];
        first[key] = join_key_is_null(rows, row) ? MR_NULL_ROW : row;
    }
    join->most_row_bytes = batch_most_row_bytes(rows);
    join->rows = rows;
}

static void begin_map(mr_task *task)
{
    broadcast_join *join = method_of(task);
    join_output_begin(&join->output, task, mr_state(task));
    if (join->rows == NULL) {
        load_small_side(task, mr_state(task), join);
    }
}

static void end_map(mr_task *task)
{
    join_output_end(&method_of(task)->output);
}

static void add_matches(broadcast_join *join, const join_plan *plan, uint32_t row, uint32_t match)
{
    join_kind kind = plan->kind;
    const uint32_t *next = (const uint32_t *)(void *)join->next_rows.data;
    if (match == MR_NULL_ROW ? join_keeps_unmatched(plan, LEFT) : kind == JOIN_SEMI) {
        join_output_add(&join->output, row, MR_NULL_ROW);
    }
    for (; match != MR_NULL_ROW && !join_only_filters(kind); match = next[match]) {
        bool is_left = join->small_side == LEFT;
        join_output_add(&join->output, is_left ? match : row, is_left ? row : match);
    }
}

static void map(mr_task *task, const mr_batch *input)
{
    join_plan *plan = mr_state(task);
    broadcast_join *join = plan->method;
    bool is_left = join->small_side == RIGHT;
    const mr_batch *batch = join_view(task, &plan->sides[is_left ? LEFT : RIGHT], input);
    const mr_bytes *keys = mr_batch_keys(task, batch);
    uint32_t *numbers = reserve_rows(task, &join->numbers, input->rows);
    if (keys == NULL || numbers == NULL) {
        return;
    }
    key_set_find(&join->keys, keys, batch->rows, numbers);
    const uint32_t *first = (const uint32_t *)(void *)join->first_rows.data;
    for (size_t row = 0; row < batch->rows; row++) {
        numbers[row] = numbers[row] != NO_KEY ? first[numbers[row]] : MR_NULL_ROW;
    }
    join_output_use(&join->output, is_left ? batch : join->rows, is_left ? join->rows : batch,
                    join->most_row_bytes + batch_most_row_bytes(batch));
    for (uint32_t row = 0; row < batch->rows && (row % 16 != 0 || !mr_should_stop(task)); row++) {
        add_matches(join, plan, row, numbers[row]);
    }
    join_output_flush(&join->output);
}

void broadcast_join_bind(mr_job *job, join_plan *plan, size_t small_side)
{
    broadcast_join *join = plan->method = calloc(1, sizeof *join);
    if (join == NULL) {
        mr_job_fail(job, "out of memory");
        return;
    }
    plan->free_method = broadcast_join_free;
    join->small_side = small_side;
    join->memory = mr_job_spare_memory(job) < INT32_MAX ? mr_job_spare_memory(job) : INT32_MAX;
    mr_job_set_schema(job, &plan->result.schema);
    mr_job_set_result_schema(job, &plan->result.schema);
    mr_job_set_arrangement(job, MR_INPUT_ORDER);
    mr_job_set_batch_map(job, map);
    mr_job_set_batch_reduce(job, NULL, 0);
    mr_job_set_hooks(job, MR_MAP, begin_map, end_map);
    mr_job_set_hooks(job, MR_REDUCE, NULL, NULL);
}
