/* A spool is a list of packed batches: the first in memory, and the rest in a run in scratch. */
#include <stdlib.h>

#include "base/array.h"
#include "record/packed_batch.h"
#include "sort/run.h"
#include "task/task.h"

enum {
    SHARE_OF_MEMORY = 128
};

struct mr_spool {
    mr_task *task;
    mr_schema *schema;
    mr_builder *builder;
    size_t unpacked_rows; /* in the builder */
    buffer memory;        /* each batch follows its size */
    scratch file;
    run_writer writer;
    run spilled;

    bool is_sealed;
    size_t next_in_memory;
    record_source *reader;
    size_t next_in_reader;
    batch_unpacker unpacker;
};

mr_spool *mr_spool_new(mr_task *task, const mr_schema *schema)
{
    mr_spool *spool = array_new(1, sizeof *spool, task->why);
    if (spool == NULL) {
        return NULL;
    }
    spool->task = task;
    spool->file = scratch_in(task->scratch_folder);
    spool->writer.file = &spool->file;
    spool->unpacker.batch.schema = spool->schema = schema_copy(schema, task->why);
    spool->builder = spool->schema != NULL ? mr_builder_new(spool->schema) : NULL;
    if (spool->builder == NULL) {
        failure_set_memory(task->why);
        mr_spool_free(spool);
        return NULL;
    }
    return spool;
}

static void rewind_reader(mr_spool *spool)
{
    source_free(spool->reader);
    spool->reader = NULL;
    spool->next_in_memory = spool->next_in_reader = 0;
}

void mr_spool_clear(mr_spool *spool)
{
    if (spool == NULL) {
        return;
    }
    rewind_reader(spool);
    if (spool->unpacked_rows > 0) {
        mr_builder_take(spool->builder);
    }
    run_writer_free(&spool->writer);
    scratch_close(&spool->file);
    spool->writer = (run_writer){.file = &spool->file};
    spool->spilled = (run){0};
    spool->unpacked_rows = spool->memory.size = 0;
    spool->is_sealed = false;
}

void mr_spool_free(mr_spool *spool)
{
    if (spool != NULL) {
        mr_spool_clear(spool);
        mr_builder_free(spool->builder);
        batch_unpacker_free(&spool->unpacker);
        buffer_free(&spool->memory);
        free(spool->schema);
        free(spool);
    }
}

static bool pack_rows(mr_spool *spool)
{
    failure *why = spool->task->why;
    const mr_batch *batch = mr_builder_take(spool->builder);
    buffer *memory = &spool->memory;
    size_t start = memory->size;
    uint64_t size = 0;
    spool->unpacked_rows = 0;
    buffer_append(memory, &size, sizeof size);
    if (batch != NULL) {
        batch_pack(batch, memory);
    }
    if (batch == NULL || memory->failed) {
        return fail_memory(why);
    }
    size = memory->size - start - sizeof size;
    memcpy(memory->data + start, &size, sizeof size);
    if (start <= spool->task->shared->config->memory.total / SHARE_OF_MEMORY) {
        return true;
    }
    memory->size = start;
    record pair = {mr_string(""), mr_bytes_of(memory->data + start + sizeof size, size)};
    return run_writer_add(&spool->writer, pair, why);
}

static bool check_rows(const mr_spool *spool, const mr_batch *batch, size_t first, size_t count)
{
    failure *why = spool->task->why;
    if (spool->is_sealed) {
        return fail(why, "a spool that has been read must be cleared before rows are added");
    }
    if (batch == NULL || first > batch->rows || count > batch->rows - first) {
        return fail(why, "mr_spool_add was given rows that the batch does not have");
    }
    return batch_check_types(batch, spool->schema, "spooled", why);
}

void mr_spool_add(mr_spool *spool, const mr_batch *batch, size_t first, size_t count)
{
    if (spool == NULL || !check_rows(spool, batch, first, count)) {
        return;
    }
    uint32_t rows[BATCH_MOST_ROWS];
    while (count > 0 && !failure_is_set(spool->task->why)) {
        size_t taken = min_u64(count, BATCH_MOST_ROWS - spool->unpacked_rows);
        for (size_t i = 0; i < taken; i++) {
            rows[i] = (uint32_t)first++;
        }
        for (size_t i = 0; i < spool->schema->count; i++) {
            mr_builder_gather(spool->builder, i, &batch->columns[i], rows, taken);
        }
        count -= taken;
        spool->unpacked_rows += taken;
        if (spool->unpacked_rows == BATCH_MOST_ROWS || mr_builder_is_full(spool->builder)) {
            pack_rows(spool);
        }
    }
}

static bool seal(mr_spool *spool)
{
    spool->is_sealed = true;
    return (spool->unpacked_rows == 0 || pack_rows(spool)) &&
           ((spool->writer.written.size == 0 && spool->writer.block.size == 0) ||
            run_writer_end(&spool->writer, &spool->spilled, spool->task->why));
}

/* No value at the end, and on a failure. */
static mr_bytes next_packed(mr_spool *spool)
{
    failure *why = spool->task->why;
    if (spool->next_in_memory < spool->memory.size) {
        const char *at = spool->memory.data + spool->next_in_memory;
        mr_bytes packed = mr_bytes_of(at + sizeof(uint64_t), load_u64(at));
        spool->next_in_memory += sizeof(uint64_t) + packed.size;
        return packed;
    }
    if (spool->reader == NULL && spool->spilled.size > 0) {
        spool->reader = run_open(&spool->file, spool->spilled, why);
    }
    record_source *reader = spool->reader;
    if (reader != NULL && spool->next_in_reader == reader->count) {
        spool->next_in_reader = 0;
        reader = reader->fill(reader, why) && reader->count > 0 ? reader : NULL;
    }
    return reader != NULL ? reader->batch[spool->next_in_reader++].value : mr_no_value();
}

const mr_batch *mr_spool_next(mr_spool *spool)
{
    if (spool == NULL || !task_check(spool->task) || (!spool->is_sealed && !seal(spool))) {
        return NULL;
    }
    mr_bytes packed = next_packed(spool);
    if (packed.data == NULL) {
        rewind_reader(spool);
        return NULL;
    }
    return batch_unpack(&spool->unpacker, packed, spool->task->why);
}
