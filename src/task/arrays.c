/* What map can ask of a block of a dataset. */
#include <math.h>

#include "base/array.h"
#include "record/element.h"
#include "task/task.h"

const mr_array *mr_block_array(const mr_task *task)
{
    return task->block != NULL ? task->block->array : NULL;
}

const mr_array *mr_block_array_at(const mr_task *task, size_t dataset)
{
    const mr_array *first = mr_block_array(task);
    return first != NULL && dataset < task->job->root->arrays.datasets.count ? first + dataset
                                                                             : NULL;
}

const mr_variable *mr_task_variable(const mr_task *task, size_t dataset)
{
    return mr_job_variable(task->job, dataset);
}

static void convert(const mr_array *block, size_t first, size_t stride, size_t count, double *out)
{
    const char *data = (const char *)block->data + first * element_size(block->element);
    elements_to_doubles(block->element, data, stride, count, out);
    for (size_t i = 0; block->missing != NULL && i < count; i++) {
        out[i] = block->missing[first + i * stride] ? NAN : out[i];
    }
}

size_t mr_array_doubles(const mr_array *block, size_t first, double *out, size_t most)
{
    size_t count = first < block->count ? min_u64(most, block->count - first) : 0;
    if (count > 0) {
        convert(block, first, 1, count, out);
    }
    return count;
}

size_t mr_array_broadcast(const mr_array *other, const mr_array *block, size_t first, double *out,
                          size_t most)
{
    size_t reached = 1;
    bool is_like_block = true;
    for (unsigned i = 0; i < block->dimensions; i++) {
        reached *= other->strides[i] > 0 ? block->shape[i] : 1;
        is_like_block &= other->strides[i] == block->strides[i];
    }
    if (reached != other->count || first >= block->count) {
        return 0;
    }
    if (is_like_block) {
        return mr_array_doubles(other, first, out, most);
    }
    size_t count = min_u64(most, block->count - first);
    unsigned last = block->dimensions - 1;
    for (size_t done = 0, run = 0; done < count; done += run) {
        size_t at = 0;
        size_t rest = first + done;
        run = min_u64(block->shape[last] - rest % block->shape[last], count - done);
        for (unsigned i = block->dimensions; i-- > 0; rest /= block->shape[i]) {
            at += rest % block->shape[i] * other->strides[i];
        }
        convert(other, at, other->strides[last], run, out + done);
    }
    return count;
}
