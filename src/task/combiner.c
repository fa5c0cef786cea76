#include "task/combiner.h"

#include "base/array.h"
#include "base/quantity.h"
#include "task/groups.h"

static size_t batch_size(const combiner *combining)
{
    return min_u64(combining->memory / 2, 32 * MIB);
}

bool combiner_flush(combiner *combining, failure *why)
{
    if (combining->count == 0) {
        return true;
    }
    mr_task task = *combining->map_task;
    task.local = NULL;
    task.cached = mr_no_value();
    task.sink = combining->sink;
    key_order order = job_key_order(task.job);
    mr_bytes batch = mr_bytes_of(combining->batch.data, combining->size);
    bool ok = sorter_begin(&combining->sort, &order, batch.data, combining->count, why) &&
              sorter_add(&combining->sort, batch, why);
    combining->size = combining->count = 0;
    if (!ok) {
        return false;
    }
    sorter_sort(&combining->sort);
    sorted_records records = sorted_from_sorter(&combining->sort);
    task_begin(&task, MR_COMBINE);
    groups_reduce(&task, &records, task.job->combine, false);
    return task_end(&task, MR_COMBINE);
}

bool combiner_take(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    record pair = {key, value};
    combiner *combining = context;
    size_t room = batch_size(combining);
    size_t size = record_size(pair);
    bool full = size > room - combining->size ||
                (combining->count + 1) * SORT_BYTES_PER_RECORD > combining->memory / 2;
    if (full && !combiner_flush(combining, why)) {
        return false;
    }
    if (size > room) {
        return combining->sink.take(combining->sink.context, pair.key, pair.value, why);
    }
    if (combining->count == 0 && !region_ensure(&combining->batch, room, why)) {
        return false;
    }
    record_write(combining->batch.data + combining->size, pair);
    combining->size += size;
    combining->count++;
    return true;
}

void combiner_release(combiner *combining)
{
    region_free(&combining->batch);
    sorter_release(&combining->sort);
    combining->size = combining->count = 0;
}
