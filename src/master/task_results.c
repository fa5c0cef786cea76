#include "master/task_results.h"

#include <stdlib.h>

#include "base/array.h"
#include "task/task_metadata.h"
#include "task/reducer.h"

typedef struct held_segment {
    buffer ledger;
    bool accepted;
} held_segment;

struct harvest {
    journal *log;
    json_t *topics; /* as a set */
    failure noting;

    held_segment *segments;
    size_t segment_count;
    size_t segment_capacity;

    /* Worked out from the accepted segments when first asked for. */
    buffer map_counters;
    uint64_t *records_before;

    pass_output output;
    counters reduce_counters;
    globals reduce_globals;
};

harvest *harvest_new(journal *log, failure *why)
{
    harvest *crop = array_new(1, sizeof *crop, why);
    if (crop == NULL) {
        return NULL;
    }
    crop->log = log;
    crop->topics = json_object();
    if (crop->topics == NULL) {
        fail_memory(why);
        free(crop);
        return NULL;
    }
    return crop;
}

static void forget_sums(harvest *crop)
{
    buffer_free(&crop->map_counters);
    free(crop->records_before);
    crop->records_before = NULL;
}

static void forget_pass(harvest *crop)
{
    for (; crop->segment_count > 0; crop->segment_count--) {
        buffer_free(&crop->segments[crop->segment_count - 1].ledger);
    }
    pass_output_free(&crop->output);
    globals_free(&crop->reduce_globals);
    counters_free(&crop->reduce_counters);
    forget_sums(crop);
}

void harvest_free(harvest *crop)
{
    if (crop != NULL) {
        forget_pass(crop);
        free(crop->segments);
        json_decref(crop->topics);
        free(crop);
    }
}

static void take_note(void *context, note_kind kind, const char *topic, const char *text)
{
    harvest *crop = context;
    char *key = string_format(&crop->noting, "%d %s", kind, topic);
    if (key != NULL && json_object_get(crop->topics, key) == NULL) {
        if (json_object_set_new_nocheck(crop->topics, key, json_true()) != 0) {
            fail_memory(&crop->noting);
        }
        note(note_sink_saying(), kind, topic, "%s", text);
        if (kind != NOTE_WARNING) {
            string_list_add(kind == NOTE_SKIPPED_FILE ? &crop->log->skipped_files
                                                      : &crop->log->skipped_records,
                            topic, &crop->noting);
        }
    }
    free(key);
}

note_sink harvest_note_sink(harvest *crop)
{
    return (note_sink){take_note, crop};
}

bool harvest_take_notes(harvest *crop, mr_bytes ledger_bytes, failure *why)
{
    ledger_view view;
    return ledger_open(ledger_bytes, &view, why) &&
           ledger_replay_notes(&view, harvest_note_sink(crop), why) &&
           (!failure_is_set(&crop->noting) || fail_as(why, &crop->noting));
}

bool harvest_begin_pass(harvest *crop, uint32_t partitions, failure *why)
{
    forget_pass(crop);
    return pass_output_init(&crop->output, partitions, why);
}

bool harvest_hold_segment(harvest *crop, uint32_t segment, mr_bytes ledger_bytes, failure *why)
{
    held_segment *segments = array_grow(crop->segments, &crop->segment_capacity,
                                        (size_t)segment + 1, sizeof *segments, why);
    if (segments == NULL) {
        return false;
    }
    crop->segments = segments;
    while (crop->segment_count <= segment) {
        segments[crop->segment_count++] = (held_segment){0};
    }
    buffer_clear(&segments[segment].ledger);
    buffer_append(&segments[segment].ledger, ledger_bytes.data, ledger_bytes.size);
    return buffer_check(&segments[segment].ledger, why);
}

bool harvest_accept_segment(harvest *crop, uint32_t segment, failure *why)
{
    forget_sums(crop);
    crop->segments[segment].accepted = true;
    return harvest_take_notes(crop, buffer_bytes(&crop->segments[segment].ledger), why);
}

void harvest_drop_segment(harvest *crop, uint32_t segment)
{
    if (segment < crop->segment_count) {
        buffer_free(&crop->segments[segment].ledger);
        crop->segments[segment].accepted = false;
    }
}

/* Gives the ledger of the next accepted segment from `*next` on. False at the end or on failure. */
static bool next_accepted(const harvest *crop, size_t *next, ledger_view *view, failure *why)
{
    while (*next < crop->segment_count && !crop->segments[*next].accepted) {
        (*next)++;
    }
    return *next < crop->segment_count && !failure_is_set(why) &&
           ledger_open(buffer_bytes(&crop->segments[(*next)++].ledger), view, why);
}

bool harvest_samples(const harvest *crop, buffer *samples, failure *why)
{
    ledger_view view;
    for (size_t next = 0; next_accepted(crop, &next, &view, why);) {
        buffer_append(samples, view.samples.data, view.samples.size);
    }
    return !failure_is_set(why) && buffer_check(samples, why);
}

static bool add_map_counters(const harvest *crop, counters *sums, failure *why)
{
    ledger_view view;
    for (size_t next = 0; next_accepted(crop, &next, &view, why);) {
        counters_add_encoded(sums, view.counts, why);
    }
    return !failure_is_set(why);
}

bool harvest_map_counters(harvest *crop, const counters *earlier_stages, mr_bytes *encoded,
                          failure *why)
{
    bool ok = true;
    if (crop->map_counters.data == NULL) {
        counters sums = {0};
        ok = counters_add_all(&sums, earlier_stages, why) && add_map_counters(crop, &sums, why);
        buffer_reserve(&crop->map_counters, 1);
        counters_encode(&sums, &crop->map_counters);
        counters_free(&sums);
    }
    *encoded = buffer_bytes(&crop->map_counters);
    return ok && buffer_check(&crop->map_counters, why);
}

static bool number_records(harvest *crop, const split_plan *plan, uint32_t splits, failure *why)
{
    uint64_t *numbers = crop->records_before = array_new(splits, sizeof *numbers, why);
    ledger_view view;
    for (size_t next = 0; numbers != NULL && next_accepted(crop, &next, &view, why);) {
        for (cursor in = cursor_over(view.tallies); in.rest.size > 0;) {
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

bool harvest_records_before(harvest *crop, const split_plan *plan, uint32_t splits, uint32_t first,
                            uint32_t end, buffer *out, failure *why)
{
    if (crop->records_before == NULL && !number_records(crop, plan, splits, why)) {
        return false;
    }
    for (uint32_t split = first; split < end; split++) {
        buffer_put_u64(out, crop->records_before[split]);
    }
    return buffer_check(out, why);
}

bool harvest_take_part(harvest *crop, uint32_t partition, uint32_t holder, const char *path,
                       mr_bytes report, failure *why)
{
    reduce_report decoded;
    ledger_view view;
    if (!reduce_report_decode(report, &decoded, why) || !ledger_open(decoded.ledger, &view, why)) {
        return false;
    }
    crop->output.parts[partition] = (finished_part){string_copy(path, why), decoded.part};
    crop->output.holders[partition] = holder;
    crop->log->partitions_committed++;
    crop->log->spilled_bytes += decoded.spilled_bytes;
    return harvest_has_part(crop, partition) &&
           counters_add_encoded(&crop->reduce_counters, view.counts, why) &&
           globals_fold_encoded(&crop->reduce_globals, view.folded, why) &&
           harvest_take_notes(crop, decoded.ledger, why);
}

bool harvest_has_part(const harvest *crop, uint32_t partition)
{
    return crop->output.parts[partition].path != NULL;
}

bool harvest_end_pass(harvest *crop, chain_state *chain, failure *why)
{
    ledger_view view;
    for (size_t next = 0; next_accepted(crop, &next, &view, why);) {
        globals_fold_encoded(&crop->reduce_globals, view.folded, why);
    }
    chain->rows = crop->output;
    crop->output = (pass_output){0};
    return add_map_counters(crop, &chain->totals, why) &&
           counters_add_all(&chain->totals, &crop->reduce_counters, why) &&
           globals_update(&chain->known, &crop->reduce_globals, why);
}

static bool count_skipped(counters *totals, const char *name, const string_list *list, failure *why)
{
    return list->count == 0 || counters_add(totals, name, (int64_t)list->count, why);
}

bool harvest_total_up(harvest *crop, const chain_state *chain, failure *why)
{
    journal *log = crop->log;
    for (uint32_t i = 0; i < chain->rows.count; i++) {
        log->output_rows += chain->rows.parts[i].summary.rows;
        log->output_bytes += chain->rows.parts[i].summary.bytes;
    }
    return counters_add_all(&log->totals, &chain->totals, why) &&
           count_skipped(&log->totals, "skipped_files", &log->skipped_files, why) &&
           count_skipped(&log->totals, "skipped_records", &log->skipped_records, why);
}
