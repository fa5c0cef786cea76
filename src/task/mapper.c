#include "task/mapper.h"

#include <inttypes.h>
#include <stdlib.h>

#include <millrace/words.h>

#include "base/array.h"
#include "input/list/seek_index.h"
#include "task/combiner.h"
#include "task/dense.h"
#include "task/item_split.h"
#include "task/router.h"
#include "task/row_split.h"
#include "task/sampler.h"

struct mapper {
    const pass *shared;
    map_output *output;
    split_reader *reader;

    /* Pairs flow from the task through the hash table or the combiner, if any, to the router. */
    mr_task task;
    hash_table *hash_table;
    dense_table dense;
    combiner combining;
    router routing;
    sampler sampling;

    bool segment_is_open;
    task_metadata metadata;
    uint64_t bytes_mapped;
    const record_filter *filter;
    uint64_t records_reached;
    size_t records_skipped;
    row_place next_row; /* that goes to the aggregates */
};

static bool take_sample(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    (void)value;
    mapper *mapping = context;
    return sampler_offer(&mapping->sampling, key, router_place(&mapping->routing), why);
}

static bool discard(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    (void)context, (void)key, (void)value, (void)why;
    return true;
}

static bool reject_pair(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    (void)context, (void)key, (void)value;
    return fail(why, "a job that adds aggregates must emit batches, not pairs");
}

static bool aggregate_batch(void *context, const mr_batch *batch, failure *why)
{
    mapper *mapping = context;
    encoded_fields *keys = &mapping->task.encoder.keys;
    row_place first = mapping->next_row;
    mapping->next_row.row += batch->rows;
    return row_encode_keys(keys, batch->schema, batch->columns, batch->rows, why) &&
           hash_table_add_rows(mapping->hash_table, keys, batch, first, why);
}

mapper *mapper_new(const pass *shared, map_output *output, failure *why)
{
    mapper *mapping = array_new(1, sizeof *mapping, why);
    if (mapping == NULL) {
        return NULL;
    }
    const mr_job *job = shared->job;
    size_t work = shared->config->memory.work;
    mapping->shared = shared;
    mapping->output = output;
    router_init(&mapping->routing, shared, &mapping->task, why);
    record_sink sink = router_sink(&mapping->routing);
    mapping->combining = (combiner){.map_task = &mapping->task, .sink = sink, .memory = work};
    mapping->dense = (dense_table){
        .how = {job->dense_aggregate, job->value_type}, .memory_limit = work, .sink = sink};
    mapping->reader = split_reader_new(&shared->config->format, why);
    if (job->aggregate != 0) {
        mapping->hash_table =
            hash_table_new((aggregator){job->aggregate, job->value_type}, work, sink, why);
    } else if (job->aggregates.count > 0) {
        mapping->hash_table = hash_table_for_rows(&job->aggregates, work,
                                                  shared->config->format.size_limit, sink, why);
    }
    if (failure_is_set(why)) {
        mapper_free(mapping);
        return NULL;
    }
    return mapping;
}

void mapper_release_memory(mapper *mapping)
{
    if (mapping->hash_table != NULL) {
        hash_table_discard(mapping->hash_table);
    }
    dense_table_release(&mapping->dense);
    combiner_release(&mapping->combining);
    map_buffer_release(&mapping->routing.pending);
    sampler_release(&mapping->sampling);
    split_reader_release_memory(mapping->reader);
    task_metadata_clear(&mapping->metadata);
    mapping->segment_is_open = false;
}

void mapper_free(mapper *mapping)
{
    if (mapping != NULL) {
        mapper_release_memory(mapping);
        hash_table_free(mapping->hash_table);
        router_release(&mapping->routing);
        split_reader_free(mapping->reader);
        free(mapping);
    }
}

/* With a filter each block is one record. */
static bool filter_admits(mapper *mapping, const input_block *block)
{
    const record_filter *filter = mapping->filter;
    uint64_t number = mapping->records_reached++;
    *filter->progress = mapping->records_reached;
    if (mapping->records_skipped == filter->skipped_count ||
        filter->skipped[mapping->records_skipped] != number) {
        return number >= filter->first;
    }
    mapping->records_skipped++;
    mapping->task.records_passed++;
    char *topic = string_format(mapping->task.why, "%s:%" PRIu64, block->path, block->offset);
    if (topic != NULL) {
        note(task_metadata_note_sink(&mapping->metadata), NOTE_SKIPPED_RECORD, topic,
             "skipped a bad record: %s, offset %" PRIu64, block->path, block->offset);
    }
    free(topic);
    return false;
}

/* Calls the job for a file's start, for its head, or with the records of a block. */
static void call_job(mr_task *task, const input_block *block)
{
    const mr_job *job = task->job;
    if (block->is_announcement) {
        if (job->file_hook != NULL) {
            job->file_hook(task);
        }
    } else if (block->is_head) {
        job->root->read_head(task, block->bytes, block->offset == 0);
    } else if (block->batch != NULL) {
        (job->batch_map != NULL ? job->batch_map : mr_emit_batch)(task, block->batch);
    } else if (block->row != NULL) {
        (job->row_map != NULL ? job->row_map : mr_emit)(task, block->bytes, block->value);
    } else if (job->maps_blocks) {
        job->map(task, block->bytes);
    } else {
        mr_map_fn *map = job->map;
        mr_bytes rest = block->bytes;
        for (mr_bytes next; !mr_should_stop(task) && mr_next_record(task, &rest, &next);) {
            map(task, next);
        }
    }
}

static uint64_t rows_in_block(const mr_task *task, const input_block *block)
{
    const settings *config = task->shared->config;
    if (block->batch != NULL) {
        return block->batch->rows;
    }
    if (block->array != NULL) {
        return block->array->count;
    }
    if (block->row != NULL || block->shape == MR_ONE_RECORD) {
        return 1;
    }
    if (block->shape == MR_FIXED_RECORDS) {
        return block->bytes.size / task->job->root->record_size;
    }
    /* Lines take a pass over the text, so they are counted only if the number may be shown. */
    bool is_wanted = config->stats != NULL || config->report != NULL || config->checkpoint != NULL;
    return is_wanted ? mr_count_lines(block->bytes) : 0;
}

static void count_block(mapper *mapping, const input_block *block)
{
    uint64_t *counts = mapping->metadata.rows.of;
    uint64_t rows = rows_in_block(&mapping->task, block);
    counts[ROWS_MAP_IN] += rows;
    if (job_input_kind(mapping->shared->job) == INPUT_FILES &&
        (!job_reads_tables(mapping->shared->job) ||
         (mapping->shared->job->root->table_test != NULL && block->batch == NULL))) {
        counts[ROWS_READ] += rows;
        counts[ROWS_AFTER_WHERE] += rows;
    }
}

static bool map_block(void *context, const input_block *block)
{
    mapper *mapping = context;
    mr_task *task = &mapping->task;
    if (!block->is_announcement && !block->is_head) {
        if (block->starts_file) {
            task->records_passed = 0;
        }
        task->records_passed += block->records_left_out;
        if (mapping->filter != NULL && mapping->records_reached == mapping->filter->end) {
            return false;
        }
        if (mapping->filter != NULL && !filter_admits(mapping, block)) {
            return task_check(task);
        }
        count_block(mapping, block);
        mapping->bytes_mapped += block->bytes.size + block->value.size + block->batch_bytes;
        if (mapping->hash_table != NULL) {
            hash_table_set_progress(mapping->hash_table,
                                    (double)mapping->bytes_mapped /
                                        (double)(mapping->shared->bytes_per_rank + 1));
        }
    }
    if (!block->is_head) {
        task->record_offset = 0;
        mapping->routing.block_place.position = block->position;
    }
    task->block = block;
    call_job(task, block);
    task->block = NULL;
    return task_check(task);
}

static void prepare_task(mapper *mapping, const map_request *request, failure *why)
{
    const pass *shared = mapping->shared;
    const mr_job *job = shared->job;
    mapping->task =
        task_in_pass(shared, request->split, request->cancelled, &mapping->metadata, why);
    record_sink sink = router_sink(&mapping->routing);
    if (job->delivers || (request->filter != NULL && request->filter->dry)) {
        sink = (record_sink){discard, NULL};
    } else if (shared->only_samples) {
        sink = (record_sink){take_sample, mapping};
        sampler_begin(&mapping->sampling, shared, &mapping->routing.order, request->split,
                      request->sample_blocks);
    } else if (job->dense_aggregate != 0) {
        sink = (record_sink){dense_table_take, &mapping->dense};
        mapping->task.dense_table = &mapping->dense;
    } else if (job->combine != NULL) {
        sink = (record_sink){combiner_take, &mapping->combining};
    } else if (job->aggregates.count > 0) {
        sink = (record_sink){reject_pair, NULL};
        mapping->task.batch_sink = (batch_sink){aggregate_batch, mapping};
        mapping->next_row = (row_place){.split = request->split};
    } else {
        mapping->task.hash_table = mapping->hash_table;
        mapping->task.batch_sink = router_batch_sink(&mapping->routing);
    }
    task_set_output(&mapping->task, job->key_type, job->value_type, sink);
    mapping->task.schema = job->schema;
    mapping->task.scratch_folder = map_output_scratch(mapping->output)->folder;
    mapping->task.split = request->encoded_split;
    mapping->task.cached = request->cached;
    mapping->routing.block_place = (input_place){.split = request->split};
    mapping->filter = request->filter;
    mapping->records_reached = 0;
    mapping->records_skipped = 0;
}

static bool open_segment(mapper *mapping, uint32_t segment, failure *why)
{
    const pass *shared = mapping->shared;
    if (mapping->segment_is_open && mapping->routing.pending.segment != segment) {
        mapper_release_memory(mapping);
    }
    if (mapping->routing.pending.start == NULL &&
        !map_buffer_init(&mapping->routing.pending, mapping->output, shared->partitions,
                         shared->config->memory.staging, why)) {
        return false;
    }
    mapping->segment_is_open = true;
    mapping->routing.pending.segment = segment;
    return true;
}

static void read_input(mapper *mapping, uint32_t split, const split_request *reading, failure *why)
{
    const mr_job *job = mapping->shared->job;
    switch (job_input_kind(job)) {
    case INPUT_FILES:
        split_reader_read(mapping->reader, reading, why);
        break;
    case INPUT_SOURCE:
        job->root->source(&mapping->task);
        break;
    case INPUT_ITEMS:
        item_split_read(reading);
        break;
    case INPUT_ROWS:
        row_split_read(mapping->shared, split, reading, why);
        break;
    }
}

bool mapper_map(mapper *mapping, const map_request *request, failure *why)
{
    if (!open_segment(mapping, request->segment, why)) {
        return false;
    }
    mapping->routing.pending.split = request->split;
    prepare_task(mapping, request, why);
    mr_task *task = &mapping->task;
    split_request reading = {.split = request->encoded_split,
                             .single_records = request->filter != NULL,
                             .sample_blocks = request->sample_blocks,
                             .take = map_block,
                             .context = mapping,
                             .notes = task_metadata_note_sink(&mapping->metadata),
                             .task = task,
                             .cancelled = request->cancelled,
                             .counts =
                                 mapping->shared->job->number == 0 && mapping->shared->round == 0
                                     ? &mapping->metadata.counts
                                     : NULL,
                             .rows_read = &mapping->metadata.rows.of[ROWS_READ],
                             .rows_after_where = &mapping->metadata.rows.of[ROWS_AFTER_WHERE],
                             .spill_folder = map_output_scratch(mapping->output)->folder};
    task_begin(task, MR_MAP);
    if (task_check(task)) {
        read_input(mapping, request->split, &reading, why);
    }
    if (!task_end(task, MR_MAP)) {
        return false;
    }
    mapping->metadata.rows.of[ROWS_MAP_OUT] += task->rows_emitted;
    if (task->records_passed > 0) {
        task_metadata_add_record_count(&mapping->metadata, request->split, task->records_passed);
    }
    sampler_end(&mapping->sampling, &mapping->metadata.samples);
    return combiner_flush(&mapping->combining, why) &&
           map_buffer_flush(&mapping->routing.pending, why);
}

bool mapper_seal(mapper *mapping, buffer *metadata_out, failure *why)
{
    if ((mapping->hash_table != NULL && !hash_table_drain(mapping->hash_table, why)) ||
        !dense_table_drain(&mapping->dense, why) ||
        !map_buffer_flush(&mapping->routing.pending, why)) {
        return false;
    }
    mapping->metadata.rows.of[ROWS_SHUFFLED] = mapping->routing.pending.rows_written;
    mapping->routing.pending.rows_written = 0;
    if (!task_metadata_encode(&mapping->metadata, metadata_out, why)) {
        return false;
    }
    task_metadata_clear(&mapping->metadata);
    mapping->segment_is_open = false;
    return true;
}
