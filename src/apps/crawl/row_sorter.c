#include "apps/crawl/row_sorter.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"

row_sorter row_sorter_make(size_t memory, const char *folder)
{
    return (row_sorter){
        .memory = min_u64(memory, GIB), .order = {.type = MR_BYTES}, .file = scratch_in(folder)};
}

void row_sorter_free(row_sorter *self)
{
    buffer_free(&self->buffered);
    sorter_release(&self->sort);
    scratch_close(&self->file);
    free(self->runs);
    *self = (row_sorter){0};
}

static bool write_sorted(sorted_records rows, record_sink to, failure *why)
{
    bool ok = true;
    for (record row; ok && sorted_next(&rows, &row, why);) {
        ok = to.take(to.context, row.key, row.value, why);
    }
    return ok && !failure_is_set(why);
}

static bool write_buffered(row_sorter *self, record_sink to, failure *why)
{
    if (self->buffered_count == 0) {
        return true;
    }
    if (!sorter_begin(&self->sort, &self->order, self->buffered.data, self->buffered_count, why) ||
        !sorter_add(&self->sort, buffer_bytes(&self->buffered), why)) {
        return false;
    }
    sorter_sort(&self->sort);
    self->buffered.size = self->buffered_count = 0;
    return write_sorted(sorted_from_sorter(&self->sort), to, why);
}

static bool add_to_run(void *writer, mr_bytes key, mr_bytes value, failure *why)
{
    record row = {key, value};
    return run_writer_add(writer, row, why);
}

static bool spill(row_sorter *self, failure *why)
{
    run *runs = array_grow(self->runs, &self->run_capacity, self->run_count + 1, sizeof *runs, why);
    if (runs == NULL) {
        return false;
    }
    self->runs = runs;
    run_writer writer = {.file = &self->file};
    bool ok = write_buffered(self, (record_sink){add_to_run, &writer}, why) &&
              run_writer_end(&writer, &runs[self->run_count++], why);
    run_writer_free(&writer);
    return ok;
}

bool row_sorter_add(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    record row = {key, value};
    row_sorter *self = context;
    size_t size = record_size(row);
    size_t needed = self->buffered.size + size + (self->buffered_count + 1) * SORT_BYTES_PER_RECORD;
    if (needed > self->memory && self->buffered_count > 0 && !spill(self, why)) {
        return false;
    }
    char *room = buffer_reserve(&self->buffered, size);
    if (room == NULL) {
        return fail_memory(why);
    }
    record_write(room, row);
    self->buffered.size += size;
    self->buffered_count++;
    return true;
}

bool row_sorter_drain(row_sorter *self, record_sink to, failure *why)
{
    if (self->run_count == 0) {
        return write_buffered(self, to, why);
    }
    if (!spill(self, why)) {
        return false;
    }
    buffer_free(&self->buffered);
    sorter_release(&self->sort);
    merge *merging =
        merge_open(&self->file, self->runs, self->run_count, &self->order, self->memory, why);
    bool ok = merging != NULL && write_sorted((sorted_records){.merging = merging}, to, why);
    merge_close(merging);
    return ok;
}
