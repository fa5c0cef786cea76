#include "master/task_results.h"

#include <stdlib.h>

#include "base/array.h"
#include "task/reducer.h"
#include "task/task_metadata.h"

typedef struct held_segment {
    buffer task_metadata;
    bool accepted;
} held_segment;

struct task_results {
    event_log *log;
    json_t *topics; /* as a set */
    failure note_failure;

    held_segment *segments;
    size_t segment_count;
    size_t segment_capacity;

    /* Worked out from the accepted segments when first asked for. */
    buffer map_counters;
    uint64_t *records_before;

    pass_output output;
    row_counts reduce_rows;
    counters reduce_counters;
    globals reduce_globals;
};

task_results *task_results_new(event_log *log, failure *why)
{
    task_results *results = array_new(1, sizeof *results, why);
    if (results == NULL) {
        return NULL;
    }
    results->log = log;
    results->topics = json_object();
    if (results->topics == NULL) {
        fail_memory(why);
        free(results);
        return NULL;
    }
    return results;
}

static void clear_sums(task_results *results)
{
    buffer_free(&results->map_counters);
    free(results->records_before);
    results->records_before = NULL;
}

static void forget_pass(task_results *results)
{
    for (; results->segment_count > 0; results->segment_count--) {
        buffer_free(&results->segments[results->segment_count - 1].task_metadata);
    }
    pass_output_free(&results->output);
    globals_free(&results->reduce_globals);
    counters_free(&results->reduce_counters);
    results->reduce_rows = (row_counts){0};
    clear_sums(results);
}

void task_results_free(task_results *results)
{
    if (results != NULL) {
        forget_pass(results);
        free(results->segments);
        json_decref(results->topics);
        free(results);
    }
}

static void take_note(void *context, note_kind kind, const char *topic, const char *text)
{
    task_results *results = context;
    char *key = string_format(&results->note_failure, "%d %s", kind, topic);
    if (key != NULL && json_object_get(results->topics, key) == NULL) {
        if (json_object_set_new_nocheck(results->topics, key, json_true()) != 0) {
            fail_memory(&results->note_failure);
        }
        note(note_sink_saying(), kind, topic, "%s", text);
        if (kind != NOTE_WARNING) {
            string_list_add(kind == NOTE_SKIPPED_FILE ? &results->log->skipped_files
                                                      : &results->log->skipped_records,
                            topic, &results->note_failure);
        }
    }
    free(key);
}

note_sink task_results_note_sink(task_results *results)
{
    return (note_sink){take_note, results};
}

bool task_results_take_notes(task_results *results, mr_bytes metadata, failure *why)
{
    task_metadata_view view;
    return task_metadata_open(metadata, &view, why) &&
           task_metadata_replay_notes(&view, task_results_note_sink(results), why) &&
           (!failure_is_set(&results->note_failure) || fail_as(why, &results->note_failure));
}

bool task_results_begin_pass(task_results *results, uint32_t partitions, failure *why)
{
    forget_pass(results);
    return pass_output_init(&results->output, partitions, why);
}

bool task_results_hold_segment(task_results *results, uint32_t segment, mr_bytes metadata,
                               failure *why)
{
    held_segment *segments = array_grow(results->segments, &results->segment_capacity,
                                        (size_t)segment + 1, sizeof *segments, why);
    if (segments == NULL) {
        return false;
    }
    results->segments = segments;
    while (results->segment_count <= segment) {
        segments[results->segment_count++] = (held_segment){0};
    }
    buffer_clear(&segments[segment].task_metadata);
    buffer_append(&segments[segment].task_metadata, metadata.data, metadata.size);
    return buffer_check(&segments[segment].task_metadata, why);
}

bool task_results_accept_segment(task_results *results, uint32_t segment, bool holds_notes,
                                 failure *why)
{
    clear_sums(results);
    results->segments[segment].accepted = true;
    return holds_notes ||
           task_results_take_notes(results, buffer_bytes(&results->segments[segment].task_metadata),
                                   why);
}

bool task_results_take_held_notes(task_results *results, failure *why)
{
    bool ok = true;
    for (size_t i = 0; ok && i < results->segment_count; i++) {
        const held_segment *held = &results->segments[i];
        ok = !held->accepted ||
             task_results_take_notes(results, buffer_bytes(&held->task_metadata), why);
    }
    return ok;
}

void task_results_drop_segment(task_results *results, uint32_t segment)
{
    if (segment < results->segment_count) {
        buffer_free(&results->segments[segment].task_metadata);
        results->segments[segment].accepted = false;
    }
}

/* Gives the task metadata of the next accepted segment from `*next` on. False at the end or on
 * failure. */
static bool next_accepted(const task_results *results, size_t *next, task_metadata_view *view,
                          failure *why)
{
    while (*next < results->segment_count && !results->segments[*next].accepted) {
        (*next)++;
    }
    return *next < results->segment_count && !failure_is_set(why) &&
           task_metadata_open(buffer_bytes(&results->segments[(*next)++].task_metadata), view, why);
}

bool task_results_samples(const task_results *results, buffer *samples, failure *why)
{
    task_metadata_view view;
    for (size_t next = 0; next_accepted(results, &next, &view, why);) {
        buffer_append(samples, view.samples.data, view.samples.size);
    }
    return !failure_is_set(why) && buffer_check(samples, why);
}

static bool add_map_counters(const task_results *results, counters *sums, failure *why)
{
    task_metadata_view view;
    for (size_t next = 0; next_accepted(results, &next, &view, why);) {
        counters_add_encoded(sums, view.counts, why);
    }
    return !failure_is_set(why);
}

bool task_results_map_counters(task_results *results, const counters *earlier_stages,
                               mr_bytes *encoded, failure *why)
{
    bool ok = true;
    if (results->map_counters.data == NULL) {
        counters sums = {0};
        ok = counters_add_all(&sums, earlier_stages, why) && add_map_counters(results, &sums, why);
        buffer_reserve(&results->map_counters, 1);
        counters_encode(&sums, &results->map_counters);
        counters_free(&sums);
    }
    *encoded = buffer_bytes(&results->map_counters);
    return ok && buffer_check(&results->map_counters, why);
}

static bool number_records(task_results *results, const split_plan *plan, uint32_t splits,
                           failure *why)
{
    uint64_t *numbers = results->records_before = array_new(splits, sizeof *numbers, why);
    task_metadata_view view;
    for (size_t next = 0; numbers != NULL && next_accepted(results, &next, &view, why);) {
        for (cursor in = cursor_over(view.record_counts); in.rest.size > 0;) {
            uint32_t split = cursor_u32(&in);
            uint64_t records = cursor_u64(&in);
            in.failed |= split >= splits;
            if (!cursor_check(&in, "a split's count of records", why)) {
                return false;
            }
            numbers[split] = records;
        }
    }
    uint64_t before = 0;
    for (uint32_t split = 0; numbers != NULL && split < splits; split++) {
        uint64_t records = numbers[split];
        numbers[split] = plan != NULL && split_plan_continues_file(plan, split) ? before : 0;
        before = numbers[split] + records;
    }
    return numbers != NULL && !failure_is_set(why);
}

bool task_results_records_before(task_results *results, const split_plan *plan, uint32_t splits,
                                 uint32_t first, uint32_t end, buffer *out, failure *why)
{
    if (results->records_before == NULL && !number_records(results, plan, splits, why)) {
        return false;
    }
    for (uint32_t split = first; split < end; split++) {
        buffer_put_u64(out, results->records_before[split]);
    }
    return buffer_check(out, why);
}

bool task_results_take_part(task_results *results, uint32_t partition, uint32_t holder,
                            const char *path, mr_bytes report, failure *why)
{
    reduce_report decoded;
    task_metadata_view view;
    if (!reduce_report_decode(report, &decoded, why) ||
        !task_metadata_open(decoded.task_metadata, &view, why)) {
        return false;
    }
    results->output.parts[partition] = (finished_part){string_copy(path, why), decoded.part};
    results->output.holders[partition] = holder;
    row_counts_add(&results->reduce_rows, &view.rows);
    results->log->partitions_committed++;
    results->log->spilled_bytes += decoded.spilled_bytes;
    return task_results_has_part(results, partition) &&
           counters_add_encoded(&results->reduce_counters, view.counts, why) &&
           globals_aggregate_encoded(&results->reduce_globals, view.globals, why) &&
           task_results_take_notes(results, decoded.task_metadata, why);
}

bool task_results_has_part(const task_results *results, uint32_t partition)
{
    return results->output.parts[partition].path != NULL;
}

bool task_results_end_pass(task_results *results, chain_state *chain, failure *why)
{
    task_metadata_view view;
    results->log->rows = results->reduce_rows;
    for (size_t next = 0; next_accepted(results, &next, &view, why);) {
        row_counts_add(&results->log->rows, &view.rows);
        globals_aggregate_encoded(&results->reduce_globals, view.globals, why);
    }
    chain->rows = results->output;
    results->output = (pass_output){0};
    return add_map_counters(results, &chain->totals, why) &&
           counters_add_all(&chain->totals, &results->reduce_counters, why) &&
           globals_update(&chain->known, &results->reduce_globals, why);
}

static bool count_skipped(counters *totals, const char *name, const string_list *list, failure *why)
{
    return list->count == 0 || counters_add(totals, name, (int64_t)list->count, why);
}

bool task_results_total_up(task_results *results, const chain_state *chain, failure *why)
{
    event_log *log = results->log;
    for (uint32_t i = 0; i < chain->rows.count; i++) {
        log->output_rows += chain->rows.parts[i].summary.rows;
        log->output_bytes += chain->rows.parts[i].summary.bytes;
    }
    return counters_add_all(&log->totals, &chain->totals, why) &&
           count_skipped(&log->totals, "skipped_files", &log->skipped_files, why) &&
           count_skipped(&log->totals, "skipped_records", &log->skipped_records, why);
}
