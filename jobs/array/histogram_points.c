#include "array/histogram_points.h"

#include <math.h>

static size_t at_most(size_t count, size_t most)
{
    return count < most ? count : most;
}

static bool check_rows(const points *batch, mr_task *task, const mr_array *block)
{
    if (block->dimensions != 2 || block->dataset_shape[1] != batch->axes) {
        mr_refuse(task,
                  "--bins has %zu counts, so the dataset in %s must be N x %zu; or give --dataset "
                  "%zu times",
                  batch->axes, mr_path(task), batch->axes, batch->axes);
        return false;
    }
    const mr_array *weights = batch->has_weights ? mr_block_array_at(task, 1) : NULL;
    if (weights != NULL && block->count > 0 &&
        (weights->count != block->shape[0] || (weights->count > 1 && weights->strides[0] != 1))) {
        mr_refuse(task, "the weights in %s must have one value for each row", mr_path(task));
        return false;
    }
    return true;
}

static void split_rows(points *batch, mr_task *task, const mr_array *block, size_t first)
{
    double rows[POINT_BATCH];
    size_t axes = batch->axes;
    for (size_t done = 0, count; done < batch->count; done += count) {
        count = at_most(batch->count - done, POINT_BATCH / axes);
        mr_array_doubles(block, (first + done) * axes, rows, count * axes);
        for (size_t axis = 0; axis < axes; axis++) {
            for (size_t i = 0; i < count; i++) {
                batch->values[axis][done + i] = rows[i * axes + axis];
            }
        }
    }
    if (batch->has_weights) {
        mr_array_doubles(mr_block_array_at(task, 1), first, batch->values[axes], batch->count);
    }
}

static void align_datasets(points *batch, mr_task *task, const mr_array *block, size_t first)
{
    mr_array_doubles(block, first, batch->values[0], batch->count);
    for (size_t i = 1; i < batch->axes + batch->has_weights; i++) {
        if (mr_array_broadcast(mr_block_array_at(task, i), block, first, batch->values[i],
                               batch->count) != batch->count) {
            mr_refuse(task, "in %s, a dataset has a dimension that the first one lacks",
                      mr_path(task));
        }
    }
    bool is_wide = block->element == MR_I64 || block->element == MR_U64;
    batch->exact = is_wide && batch->count > 0 ? (const int64_t *)block->data + first : NULL;
}

void points_read_block(points *batch, mr_task *task, points_fn *take)
{
    const mr_array *block = mr_block_array(task);
    if (batch->from_rows && !check_rows(batch, task, block)) {
        return;
    }
    batch->common = block->common;
    batch->element = block->element;
    size_t total = batch->from_rows ? block->count / batch->axes : block->count;
    size_t done = 0;
    do {
        batch->count = at_most(total - done, POINT_BATCH);
        (batch->from_rows ? split_rows : align_datasets)(batch, task, block, done);
        take(task, batch);
        done += batch->count;
    } while (done < total && !mr_should_stop(task));
}

#define NOT_NUMBERS "the column %s does not hold single numbers"

static bool holds_numbers(const mr_field *field)
{
    return (field->type == MR_INT64 || field->type == MR_DOUBLE) && field->length == 0;
}

static bool check_batch(mr_task *task, const mr_batch *rows)
{
    for (size_t at = 0; at < rows->schema->count; at++) {
        const mr_field *field = &rows->schema->fields[at];
        for (size_t row = 0; !holds_numbers(field) && row < rows->rows; row++) {
            if (!mr_is_null(&rows->columns[at], row)) {
                mr_refuse(task, NOT_NUMBERS, field->name);
                return false;
            }
        }
    }
    return true;
}

void points_read_rows(points *batch, mr_task *task, const mr_batch *rows, points_fn *take)
{
    if (!check_batch(task, rows)) {
        return;
    }
    const mr_field *fields = rows->schema->fields;
    batch->common = batch->element = fields[0].type == MR_INT64 ? MR_I64 : MR_F64;
    for (size_t done = 0; done < rows->rows; done += batch->count) {
        batch->count = at_most(rows->rows - done, POINT_BATCH);
        for (size_t at = 0; at < rows->schema->count; at++) {
            const mr_column *column = &rows->columns[at];
            for (size_t i = 0; i < batch->count; i++) {
                batch->values[at][i] = mr_is_null(column, done + i) ? NAN
                                       : fields[at].type == MR_INT64
                                           ? (double)mr_int_at(column, done + i)
                                           : mr_double_at(column, done + i);
            }
        }
        batch->exact =
            batch->element == MR_I64 ? (const int64_t *)rows->columns[0].data + done : NULL;
        take(task, batch);
    }
}

/* A column of text that shows no cause may hold only nulls, which map finds out. */
void points_check_columns(mr_job *job)
{
    const mr_schema *table = mr_job_table_schema(job, 0);
    for (size_t i = 0; i < table->count; i++) {
        const char *origin =
            holds_numbers(&table->fields[i]) ? "" : mr_job_column_origin(job, 0, i);
        if (origin[0] != '\0') {
            mr_job_refuse(job, NOT_NUMBERS ": %s", table->fields[i].name, origin);
        }
    }
}
