#include "crawl/pile.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"

pile pile_make(size_t memory, const char *folder)
{
    return (pile){
        .memory = min_u64(memory, GIB), .order = {.type = MR_BYTES}, .file = scratch_in(folder)};
}

void pile_free(pile *self)
{
    buffer_free(&self->held);
    sorter_release(&self->sort);
    scratch_close(&self->file);
    free(self->runs);
    *self = (pile){0};
}

static bool pour(sorted_records rows, record_sink to, failure *why)
{
    bool ok = true;
    for (record row; ok && sorted_next(&rows, &row, why);) {
        ok = to.take(to.context, row.key, row.value, why);
    }
    return ok && !failure_is_set(why);
}

static bool pour_held(pile *self, record_sink to, failure *why)
{
    if (self->held_count == 0) {
        return true;
    }
    if (!sorter_begin(&self->sort, &self->order, self->held.data, self->held_count, why) ||
        !sorter_add(&self->sort, buffer_bytes(&self->held), why)) {
        return false;
    }
    sorter_sort(&self->sort);
    self->held.size = self->held_count = 0;
    return pour(sorted_from_sorter(&self->sort), to, why);
}

static bool add_to_run(void *writer, mr_bytes key, mr_bytes value, failure *why)
{
    record row = {key, value};
    return run_writer_add(writer, row, why);
}

static bool spill(pile *self, failure *why)
{
    run *runs = array_grow(self->runs, &self->run_capacity, self->run_count + 1, sizeof *runs, why);
    if (runs == NULL) {
        return false;
    }
    self->runs = runs;
    run_writer writer = {.file = &self->file};
    bool ok = pour_held(self, (record_sink){add_to_run, &writer}, why) &&
              run_writer_end(&writer, &runs[self->run_count++], why);
    run_writer_free(&writer);
    return ok;
}

bool pile_add(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    record row = {key, value};
    pile *self = context;
    size_t size = record_size(row);
    size_t needed = self->held.size + size + (self->held_count + 1) * SORT_BYTES_PER_RECORD;
    if (needed > self->memory && self->held_count > 0 && !spill(self, why)) {
        return false;
    }
    char *room = buffer_reserve(&self->held, size);
    if (room == NULL) {
        return fail_memory(why);
    }
    record_write(room, row);
    self->held.size += size;
    self->held_count++;
    return true;
}

bool pile_drain(pile *self, record_sink to, failure *why)
{
    if (self->run_count == 0) {
        return pour_held(self, to, why);
    }
    if (!spill(self, why)) {
        return false;
    }
    buffer_free(&self->held);
    sorter_release(&self->sort);
    merge *merging =
        merge_open(&self->file, self->runs, self->run_count, &self->order, self->memory, why);
    bool ok = merging != NULL && pour((sorted_records){.merging = merging}, to, why);
    merge_close(merging);
    return ok;
}
