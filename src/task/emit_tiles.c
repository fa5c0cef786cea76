/* Emitting the cells of an array result, as rows of a tile's number and its vectors. */
#include "task/task.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "record/variable.h"

void mr_emit_cells(mr_task *task, uint64_t first, const double *values, size_t count)
{
    const array_set *arrays = &task->job->result_arrays;
    if (arrays->count == 0 || task->job->aggregates.count == 0 ||
        task->schema != task->job->schema) {
        fail(task->why, "mr_emit_cells is for the map of a job that aggregates cells");
        return;
    }
    uint64_t cells = shape_volume(arrays->items->dimensions, arrays->items->shape);
    if (first > cells || count > cells - first) {
        fail(task->why, "the job emitted a cell past the end of its arrays");
        return;
    }
    double padded[MR_TILE];
    for (size_t done = 0, step; done < count; done += step) {
        int64_t tile = (int64_t)((first + done) / MR_TILE);
        size_t offset = (first + done) % MR_TILE;
        step = min_u64(count - done, MR_TILE - offset);
        for (size_t i = 0; step < MR_TILE && i < MR_TILE; i++) {
            padded[i] = i - offset < step ? values[done + i - offset] : NAN;
        }
        mr_column columns[] = {{.data = &tile}, {.data = step < MR_TILE ? padded : values + done}};
        mr_emit_batch(task, &(mr_batch){task->schema, columns, 1});
    }
}

/* How many of the result's cells a step along each of the input's axes passes. */
static bool find_cell_strides(const mr_variable *input, const mr_variable *result,
                              uint64_t *strides)
{
    uint64_t stride = 1;
    for (unsigned i = result->dimensions; i-- > 0; stride *= result->shape[i]) {
        int axis = variable_find_dimension(input, result->dimension_names[i]);
        if (axis < 0 || input->shape[axis] != result->shape[i]) {
            return false;
        }
        strides[axis] = stride;
    }
    return true;
}

void mr_emit_array(mr_task *task, const mr_array *block)
{
    const mr_variable *input = mr_task_variable(task, 0);
    const array_set *arrays = &task->job->result_arrays;
    uint64_t strides[MOST_DIMENSIONS] = {0};
    if (block == NULL || input == NULL || arrays->count == 0 ||
        block->dimensions != input->dimensions ||
        !find_cell_strides(input, arrays->items, strides)) {
        fail(task->why, "mr_emit_array needs a block of joined datasets, and a result whose "
                        "dimensions are among theirs");
        return;
    }
    size_t run = 1; /* elements that go to consecutive cells */
    for (unsigned i = block->dimensions; i-- > 0 && (block->shape[i] == 1 || strides[i] == run);) {
        run *= block->shape[i];
    }
    double values[MR_TILE];
    for (size_t done = 0, count; done < block->count && !failure_is_set(task->why); done += count) {
        uint64_t cell = 0;
        size_t rest = done;
        for (unsigned i = block->dimensions; i-- > 0; rest /= block->shape[i]) {
            cell += (block->start[i] + rest % block->shape[i]) * strides[i];
        }
        count = mr_array_doubles(block, done, values,
                                 min_u64(run - done % run, MR_TILE - cell % MR_TILE));
        mr_emit_cells(task, cell, values, count);
    }
}

void mr_emit_tile(mr_task *task, uint64_t tile, const void *const *cells)
{
    if (task->job->result_arrays.count == 0 || task->schema == NULL ||
        task->schema != task->job->result_schema) {
        fail(task->why, "mr_emit_tile is for the reduce of a job that has set its arrays");
        return;
    }
    mr_column *columns = array_new(task->schema->count, sizeof *columns, task->why);
    if (columns != NULL) {
        for (size_t i = 0; i < task->schema->count; i++) {
            columns[i].data = i == 0 ? &tile : cells[i - 1];
        }
        mr_emit_batch(task, &(mr_batch){task->schema, columns, 1});
    }
    free(columns);
}
