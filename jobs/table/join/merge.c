/* The sort-merge join: both sides are shuffled by their key, and reduce pairs the rows of each key.
 *
 * A shuffled row is its key, its side, and its side's columns. The two sides share columns of the
 * same type. A key whose rows go on past the end of a batch is kept in a spool for each side. */
#include "table/join/output.h"

typedef struct merge_join {
    projection shuffled[SIDES]; /* from each side's view; the same columns for both */
    projection views[SIDES];    /* back from the shuffled rows */
    size_t side_column;
    size_t widest_field;
    job_buffer zeros;
    job_buffer ones;
    job_buffer rows;

    /* Of the running task. */
    mr_builder *builders[SIDES];
    mr_spool *spools[SIDES];
    uint64_t spooled[SIDES];
    bool spooled_key_is_null;
    join_output output;
} merge_join;

static merge_join *method_of(const mr_task *task)
{
    return ((join_plan *)mr_state(task))->method;
}

static void merge_join_free(void *method)
{
    merge_join *join = method;
    for (size_t side = 0; side < SIDES; side++) {
        projection_free(&join->shuffled[side]);
        projection_free(&join->views[side]);
    }
    free(join->zeros.data);
    free(join->ones.data);
    free(join->rows.data);
    free(join);
}

static void begin_map(mr_task *task)
{
    const join_plan *plan = mr_state(task);
    for (size_t side = 0; side < SIDES; side++) {
        method_of(task)->builders[side] = mr_builder_new(&plan->sides[side].view.schema);
    }
}

static void end_map(mr_task *task)
{
    for (size_t side = 0; side < SIDES; side++) {
        mr_builder_free(method_of(task)->builders[side]);
    }
}

static const void *filled(mr_task *task, job_buffer *space, int byte, size_t size)
{
    if (size >= space->capacity) {
        if (job_buffer_reserve(task, space, size) == NULL) {
            return NULL;
        }
        memset(space->data, byte, space->capacity);
    }
    return space->data;
}

static const mr_batch *without_null_keys(mr_task *task, merge_join *join, size_t side,
                                         const mr_batch *batch)
{
    bool may_have_nulls = false;
    for (size_t i = 0; i < batch->schema->key_count; i++) {
        may_have_nulls |= batch->columns[i].validity != NULL;
    }
    uint32_t *rows = may_have_nulls ? reserve_rows(task, &join->rows, batch->rows) : NULL;
    if (rows == NULL) {
        return batch;
    }
    size_t count = 0;
    for (uint32_t row = 0; row < batch->rows; row++) {
        rows[count] = row;
        count += !join_key_is_null(batch, row);
    }
    append_rows(join->builders[side], batch, rows, count);
    return mr_builder_take(join->builders[side]);
}

static void map(mr_task *task, const mr_batch *input)
{
    join_plan *plan = mr_state(task);
    merge_join *join = plan->method;
    size_t side = mr_table_number(task);
    const mr_batch *batch = join_view(task, &plan->sides[side], input);
    if (batch != NULL && !join_keeps_unmatched(plan, side)) {
        batch = without_null_keys(task, join, side, batch);
    }
    const void *zeros = filled(task, &join->zeros, 0, (input->rows + 1) * join->widest_field);
    const void *ones = filled(task, &join->ones, 0xff, input->rows / 8 + 1);
    if (batch == NULL || zeros == NULL || ones == NULL) {
        mr_fail(task, "out of memory");
        return;
    }
    projection *shuffled = &join->shuffled[side];
    for (size_t i = 0; i < shuffled->schema.count; i++) {
        shuffled->columns[i] = (mr_column){zeros, zeros, zeros};
    }
    shuffled->columns[join->side_column] = (mr_column){.data = side == RIGHT ? ones : zeros};
    mr_emit_batch(task, projection_apply(shuffled, batch));
}

static void begin_reduce(mr_task *task)
{
    merge_join *join = method_of(task);
    join_output_begin(&join->output, task, mr_state(task));
    for (size_t side = 0; side < SIDES; side++) {
        join->spools[side] = mr_spool_new(task, &join->views[side].schema);
        join->spooled[side] = 0;
    }
}

static void add_spooled_alone(merge_join *join, size_t side)
{
    for (const mr_batch *batch; (batch = mr_spool_next(join->spools[side])) != NULL;) {
        join_output_use(&join->output, side == LEFT ? batch : NULL, side == LEFT ? NULL : batch,
                        batch_most_row_bytes(batch));
        for (uint32_t row = 0; row < batch->rows; row++) {
            join_output_add(&join->output, side == LEFT ? row : MR_NULL_ROW,
                            side == LEFT ? MR_NULL_ROW : row);
        }
        join_output_flush(&join->output);
    }
}

/* Pairs the left rows from `first` on with all the right rows: as many of them as can be done in
 * one pass without upsetting the order. Returns the next. */
static uint32_t add_spooled_pairs(merge_join *join, const mr_batch *left, size_t left_bytes,
                                  uint32_t first)
{
    uint32_t end = first + 1;
    for (const mr_batch *right; (right = mr_spool_next(join->spools[RIGHT])) != NULL;) {
        end = right->rows == join->spooled[RIGHT] ? (uint32_t)left->rows : end;
        join_output_use(&join->output, left, right, left_bytes + batch_most_row_bytes(right));
        for (uint32_t row = first; row < end; row++) {
            for (uint32_t match = 0; match < right->rows; match++) {
                join_output_add(&join->output, row, match);
            }
        }
        join_output_flush(&join->output);
    }
    return end;
}

static void join_spooled(merge_join *join, const join_plan *plan)
{
    join_kind kind = plan->kind;
    bool matches =
        join->spooled[LEFT] > 0 && join->spooled[RIGHT] > 0 && !join->spooled_key_is_null;
    if (matches && !join_only_filters(kind)) {
        for (const mr_batch *left; (left = mr_spool_next(join->spools[LEFT])) != NULL;) {
            size_t bytes = batch_most_row_bytes(left);
            for (uint32_t row = 0; row < left->rows;) {
                row = add_spooled_pairs(join, left, bytes, row);
            }
        }
    }
    for (size_t side = 0; side < SIDES; side++) {
        if (matches ? kind == JOIN_SEMI && side == LEFT : join_keeps_unmatched(plan, side)) {
            add_spooled_alone(join, side);
        }
        mr_spool_clear(join->spools[side]);
        join->spooled[side] = 0;
    }
}

/* The rows of one key within a batch. The left table is read first, so its rows come first. */
typedef struct key_rows {
    uint32_t first;
    uint32_t first_right;
    uint32_t end;
} key_rows;

static inline key_rows find_key_rows(const merge_join *join, const mr_batch *batch,
                                     const bool *starts_group, uint32_t first)
{
    const mr_column *is_right = &batch->columns[join->side_column];
    key_rows rows = {first, first, first};
    do {
        rows.first_right += !mr_bool_at(is_right, rows.end);
    } while (++rows.end < batch->rows && !starts_group[rows.end]);
    return rows;
}

static void spool_rows(merge_join *join, join_kind kind, const mr_batch *batch, key_rows rows)
{
    size_t lefts = rows.first_right - rows.first;
    size_t rights = rows.end - rows.first_right;
    join->spooled_key_is_null = join_key_is_null(batch, rows.first);
    join->spooled[LEFT] += lefts;
    join->spooled[RIGHT] += rights;
    mr_spool_add(join->spools[LEFT], &join->views[LEFT].batch, rows.first, lefts);
    if (!join_only_filters(kind)) {
        mr_spool_add(join->spools[RIGHT], &join->views[RIGHT].batch, rows.first_right, rights);
    }
}

static inline void join_rows(join_output *output, const join_plan *plan, const mr_batch *batch,
                             key_rows rows)
{
    join_kind kind = plan->kind;
    bool matches = rows.first < rows.first_right && rows.first_right < rows.end &&
                   !join_key_is_null(batch, rows.first);
    if (matches && !join_only_filters(kind)) {
        for (uint32_t left = rows.first; left < rows.first_right; left++) {
            for (uint32_t right = rows.first_right; right < rows.end; right++) {
                join_output_add(output, left, right);
            }
        }
        return;
    }
    if (matches ? kind == JOIN_SEMI : join_keeps_unmatched(plan, LEFT)) {
        for (uint32_t left = rows.first; left < rows.first_right; left++) {
            join_output_add(output, left, MR_NULL_ROW);
        }
    }
    if (join_keeps_unmatched(plan, RIGHT)) {
        for (uint32_t right = rows.first_right; right < rows.end; right++) {
            join_output_add(output, MR_NULL_ROW, right);
        }
    }
}

static void reduce(mr_task *task, const mr_batch *batch, const bool *starts_group)
{
    const join_plan *plan = mr_state(task);
    join_kind kind = plan->kind;
    merge_join *join = method_of(task);
    const mr_batch *left = projection_apply(&join->views[LEFT], batch);
    const mr_batch *right = projection_apply(&join->views[RIGHT], batch);
    key_rows rows = {0};
    if (!starts_group[0]) {
        rows = find_key_rows(join, batch, starts_group, 0);
        spool_rows(join, kind, batch, rows);
    }
    if (rows.end == batch->rows) {
        return;
    }
    join_spooled(join, plan);
    join_output_use(&join->output, left, right, 2 * batch_most_row_bytes(batch));
    while ((rows = find_key_rows(join, batch, starts_group, rows.end)).end < batch->rows) {
        join_rows(&join->output, plan, batch, rows);
    }
    join_output_flush(&join->output);
    spool_rows(join, kind, batch, rows);
}

static void end_reduce(mr_task *task)
{
    merge_join *join = method_of(task);
    join_spooled(join, mr_state(task));
    join_output_end(&join->output);
    mr_spool_free(join->spools[LEFT]);
    mr_spool_free(join->spools[RIGHT]);
}

static void add_shuffled_column(mr_job *job, merge_join *join, mr_field field, size_t left,
                                size_t right)
{
    field.nullable = true;
    projection_add(job, &join->shuffled[LEFT], field, left);
    projection_add(job, &join->shuffled[RIGHT], field, right);
    if ((left == NO_SOURCE || right == NO_SOURCE) && field_bytes(&field) > join->widest_field) {
        join->widest_field = field_bytes(&field);
    }
}

/* Finds a shuffled column of this type that the right side does not use yet, or adds one. */
static size_t place_right_column(mr_job *job, merge_join *join, const mr_field *field,
                                 size_t source)
{
    projection *shuffled = &join->shuffled[RIGHT];
    for (size_t i = join->side_column + 1; i < shuffled->schema.count; i++) {
        const mr_field *other = &shuffled->schema.fields[i];
        if (shuffled->sources[i] == NO_SOURCE && other->type == field->type &&
            other->length == field->length) {
            shuffled->sources[i] = source;
            return i;
        }
    }
    add_shuffled_column(job, join, *field, NO_SOURCE, source);
    return shuffled->schema.count - 1;
}

static void lay_out_rows(mr_job *job, merge_join *join, const mr_schema *left,
                         const mr_schema *right)
{
    size_t keys = join->side_column = left->key_count;
    for (size_t i = 0; i < keys; i++) {
        for (size_t side = 0; side < SIDES; side++) {
            projection_add_key(job, &join->shuffled[side], left->fields[i], i, false);
            projection_add(job, &join->views[side], left->fields[i], i);
        }
    }
    add_shuffled_column(job, join, (mr_field){.name = "is_right", .type = MR_BOOL}, NO_SOURCE,
                        NO_SOURCE);
    for (size_t i = keys; i < left->count; i++) {
        add_shuffled_column(job, join, left->fields[i], i, NO_SOURCE);
        projection_add(job, &join->views[LEFT], left->fields[i], i + 1);
    }
    for (size_t i = keys; i < right->count; i++) {
        projection_add(job, &join->views[RIGHT], right->fields[i],
                       place_right_column(job, join, &right->fields[i], i));
    }
}

void merge_join_bind(mr_job *job, join_plan *plan)
{
    merge_join *join = plan->method = calloc(1, sizeof *join);
    if (join == NULL) {
        mr_job_fail(job, "out of memory");
        return;
    }
    plan->free_method = merge_join_free;
    lay_out_rows(job, join, &plan->sides[LEFT].view.schema, &plan->sides[RIGHT].view.schema);
    mr_job_set_schema(job, &join->shuffled[LEFT].schema);
    mr_job_set_result_schema(job, &plan->result.schema);
    mr_job_set_arrangement(job, MR_TOTAL_ORDER);
    mr_job_set_batch_map(job, map);
    mr_job_set_batch_reduce(job, reduce, join->side_column);
    mr_job_set_hooks(job, MR_MAP, begin_map, end_map);
    mr_job_set_hooks(job, MR_REDUCE, begin_reduce, end_reduce);
}
