#include "task/reducer.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "shuffle/partition_sort.h"
#include "supervisor/isolate.h"
#include "task/aggregate_reduce.h"
#include "task/batch_reduce.h"
#include "task/dense.h"
#include "task/groups.h"

struct reducer {
    const pass *shared;
    key_order order;
    record_sink rows; /* into `writer`, or into the stage output */
    part_writer *writer;
    partition_sort sort;
    json_t *options;
    json_t *inputs;
    const reduce_request *request;
    batch_reducer batches;
};

static bool emits_own_rows(const mr_job *job)
{
    return job->reduce != NULL || job->combine != NULL || job->rewrite != NULL ||
           job->hooks[MR_REDUCE].begin != NULL || job->hooks[MR_REDUCE].end != NULL ||
           job->has_result_types || job->batch_reduce != NULL || job->dense_reduce != NULL;
}

/* Whether the partition's records are decoded into batches. */
static bool reduces_batches(const mr_job *job)
{
    return job->batch_reduce != NULL || job_packs_batches(job);
}

static bool write_batch(void *context, const mr_batch *batch, failure *why)
{
    return part_writer_add_batch(context, batch, why);
}

static bool write_row(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    return part_writer_add(context, key, value, why);
}

static bool parts_are_in_sequence(const pass *shared)
{
    const mr_job *job = shared->job;
    return shared->partitions == 1 ||
           (job->arrangement == MR_TOTAL_ORDER && job->partitioner == NULL && !emits_own_rows(job));
}

static bool prepare_to_write_parts(reducer *reducing, failure *why)
{
    const mr_job *job = reducing->shared->job;
    static const output_spec TILES = {.kind = OUTPUT_FILE, .layout = LAYOUT_PACKED};
    const settings *config = reducing->shared->config;
    part_request parts = {job->result_arrays.count > 0 ? &TILES : &config->output,
                          job_result_schema(job), !emits_own_rows(job),
                          parts_are_in_sequence(reducing->shared), config->memory.staging};
    reducing->writer = part_writer_new(&parts, why);
    reducing->rows = (record_sink){write_row, reducing->writer};
    reducing->options = job_options_json(job->root);
    reducing->inputs = json_from_strings(&job->root->inputs);
    return (reducing->writer != NULL && reducing->options != NULL && reducing->inputs != NULL) ||
           fail_memory(why);
}

reducer *reducer_new(const pass *shared, failure *why)
{
    reducer *reducing = array_new(1, sizeof *reducing, why);
    if (reducing == NULL) {
        return NULL;
    }
    *reducing = (reducer){.shared = shared,
                          .order = job_key_order(shared->job),
                          .sort.combine.how = {shared->job->aggregate, shared->job->value_type},
                          .rows = {stage_output_add, shared->rows_out}};
    if (shared->rows_out == NULL && !prepare_to_write_parts(reducing, why)) {
        reducer_free(reducing);
        return NULL;
    }
    return reducing;
}

void reducer_release_memory(reducer *reducing)
{
    partition_sort_release(&reducing->sort);
}

void reducer_free(reducer *reducing)
{
    if (reducing != NULL) {
        reducer_release_memory(reducing);
        part_writer_free(reducing->writer);
        json_decref(reducing->options);
        json_decref(reducing->inputs);
        free(reducing);
    }
}

static inline void rewrite_pair(mr_task *task, record pair)
{
    (task->job->rewrite != NULL ? task->job->rewrite : mr_emit)(task, pair.key, pair.value);
}

static void rewrite_block(reducer *reducing, mr_task *task, mr_bytes records)
{
    const char *end = records.data + records.size;
    for (const char *at = records.data; at != end && !mr_should_stop(task);) {
        record pair;
        at = record_parse(at, end, &pair);
        if (at == NULL) {
            records_are_malformed(task->why);
            return;
        }
        if (reduces_batches(task->job)) {
            batch_reducer_add(&reducing->batches, pair);
        } else {
            rewrite_pair(task, pair);
        }
    }
}

static void reduce_in_input_order(reducer *reducing, mr_task *task)
{
    const pass *shared = reducing->shared;
    receive_buffer *received = reducing->request->received;
    const block_list *blocks = &reducing->sort.blocks;
    cursor numbers = cursor_over(reducing->request->records_before);
    uint32_t next_split = first_split_of(task->number, shared->splits, shared->partitions);
    receive_buffer_list(received, &reducing->sort.blocks, task->why);
    for (size_t i = 0; i < blocks->count && task_check(task); i++) {
        const received_block *block = &blocks->items[i];
        size_t loaded = 0;
        mr_bytes records;
        if (receive_buffer_begin_loading(received, block, task->why) &&
            receive_buffer_load(received, block, &loaded, &records, task->why)) {
            for (; next_split <= block->split; next_split++) {
                task->records_before = cursor_u64(&numbers);
            }
            rewrite_block(reducing, task, records);
        }
    }
    cursor_check(&numbers, "a partition's list of record numbers", task->why);
}

static void reduce_sorted(reducer *reducing, mr_task *task, sorted_records *records)
{
    const mr_job *job = task->job;
    failure *why = task->why;
    record pair;
    if (job->aggregates.count > 0) {
        aggregate_reduce(task, records);
    } else if (job->dense_aggregate != 0) {
        dense_reduce(task, records);
    } else if (job->batch_reduce != NULL) {
        batch_reducer_add_sorted(&reducing->batches, records);
    } else if (job_groups_values(job)) {
        groups_reduce(task, records, job->reduce != NULL ? job->reduce : job->combine, true);
    } else if (emits_own_rows(job) || reducing->writer == NULL) {
        while (!mr_should_stop(task) && sorted_next(records, &pair, why)) {
            rewrite_pair(task, pair);
        }
    } else {
        /* Map's pairs were checked against the types when it emitted them. */
        while (!atomic_load_explicit(task->cancelled, memory_order_relaxed) &&
               sorted_next(records, &pair, why) &&
               part_writer_add(reducing->writer, pair.key, pair.value, why)) {
        }
    }
}

/* Returns how many bytes it spilled. */
static uint64_t write_rows(reducer *reducing, mr_task *task)
{
    uint64_t spilled = 0;
    bool in_batches = reduces_batches(task->job);
    if (in_batches) {
        batch_reducer_begin(&reducing->batches, task);
    }
    task_begin(task, MR_REDUCE);
    if (task->job->arrangement == MR_INPUT_ORDER) {
        reduce_in_input_order(reducing, task);
    } else if (task_check(task)) {
        sorted_records records;
        if (partition_sort_begin(&reducing->sort, reducing->request->received, &reducing->order,
                                 reducing->shared->config->memory.work, &records, task->why)) {
            reduce_sorted(reducing, task, &records);
        }
        spilled = partition_sort_end(&reducing->sort);
    }
    if (in_batches) {
        batch_reducer_end(&reducing->batches);
    }
    for (size_t i = 0; i < reducing->sort.blocks.count; i++) {
        task->metadata->rows.of[ROWS_REDUCE_IN] += reducing->sort.blocks.items[i].records;
    }
    task_end(task, MR_REDUCE);
    return spilled;
}

static bool close_part(const reducer *reducing, const task_metadata *metadata,
                       part_summary *summary, failure *why)
{
    counters known = {0};
    provenance origin = {reducing->shared->job->root->name, reducing->options, reducing->inputs,
                         NULL};
    bool ok = counters_add_encoded(&known, reducing->request->map_counters, why) &&
              counters_add_all(&known, &metadata->counts, why);
    origin.counters = json_from_counters(&known);
    ok = ok && (origin.counters != NULL || fail_memory(why)) &&
         part_writer_end(reducing->writer, &origin, summary, why);
    json_decref(origin.counters);
    counters_free(&known);
    return ok;
}

static bool reduce_here(void *context, buffer *report, failure *why)
{
    reducer *reducing = context;
    const reduce_request *request = reducing->request;
    stage_output *kept = reducing->shared->rows_out;
    if (kept != NULL ? !stage_output_begin(kept, request->partition, request->part_path, why)
                     : !part_writer_begin(reducing->writer, request->part_path, why)) {
        return false;
    }
    task_metadata metadata = {0};
    mr_task task =
        task_in_pass(reducing->shared, request->partition, request->cancelled, &metadata, why);
    result_schema schema = job_result_schema(task.job);
    task_set_output(&task, schema.key, schema.value, reducing->rows);
    task.schema = job_result_columns(task.job);
    task.batch_sink = (batch_sink){kept == NULL ? write_batch : NULL, reducing->writer};
    task.cached = request->cached;
    task.scratch_folder = request->received->file.folder;
    uint64_t spilled = write_rows(reducing, &task);

    part_summary summary;
    bool ok =
        !failure_is_set(why) && (kept != NULL ? stage_output_end(kept, &summary, &spilled, why)
                                              : close_part(reducing, &metadata, &summary, why));
    if (ok) {
        metadata.rows.of[ROWS_REDUCE_OUT] = summary.rows;
        part_summary_encode(&summary, report);
        buffer_put_u64(report,
                       spilled + (request->received->on_disk ? request->received->size : 0));
        ok = task_metadata_encode(&metadata, report, why);
    } else if (kept != NULL) {
        stage_output_abandon(kept);
    } else {
        part_writer_abandon(reducing->writer);
    }
    task_metadata_clear(&metadata);
    return ok;
}

bool reducer_reduce(reducer *reducing, const reduce_request *request, buffer *report, failure *why)
{
    reducing->request = request;
    isolation child = {.attempt = reduce_here,
                       .context = reducing,
                       .cancelled = request->cancelled,
                       .timeout = reducing->shared->config->task_timeout};
    if (request->isolate) {
        reducer_release_memory(reducing);
    }
    bool ok = request->isolate ? receive_buffer_make_inheritable(request->received, why) &&
                                     isolate_run(&child, report, why)
                               : reduce_here(reducing, report, why);
    if (!ok && request->part_path != NULL) {
        unlink(request->part_path);
    }
    return ok;
}

bool reduce_report_decode(mr_bytes encoded, reduce_report *report, failure *why)
{
    cursor in = cursor_over(encoded);
    part_summary_decode(&in, &report->part);
    report->spilled_bytes = cursor_u64(&in);
    report->task_metadata = in.rest;
    return cursor_check(&in, "a reducer's report", why);
}
