#include "task/task_metadata.h"

enum {
    MOST_WARNINGS = 100
};

static void take_note(void *context, note_kind kind, const char *topic, const char *text)
{
    task_metadata *metadata = context;
    if (kind == NOTE_WARNING) {
        if (metadata->warned_topics.count == MOST_WARNINGS ||
            string_list_contains(&metadata->warned_topics, topic)) {
            return;
        }
        failure why = {0};
        metadata->notes.failed |= !string_list_add(&metadata->warned_topics, topic, &why);
    }
    buffer_put_u64(&metadata->notes, kind);
    buffer_put_string(&metadata->notes, topic);
    buffer_put_string(&metadata->notes, text);
}

note_sink task_metadata_note_sink(task_metadata *metadata)
{
    return (note_sink){take_note, metadata};
}

void task_metadata_add_record_count(task_metadata *metadata, uint32_t split, uint64_t records)
{
    buffer_put_u64(&metadata->record_counts, split);
    buffer_put_u64(&metadata->record_counts, records);
}

bool task_metadata_encode(const task_metadata *metadata, buffer *out, failure *why)
{
    buffer counts = {0};
    buffer values = {0};
    for (size_t i = 0; i < ROW_COUNTS; i++) {
        buffer_put_u64(out, metadata->rows.of[i]);
    }
    counters_encode(&metadata->counts, &counts);
    globals_encode(&metadata->globals, &values);
    const buffer *sections[] = {
        &counts, &values, &metadata->notes, &metadata->record_counts, &metadata->samples, NULL};
    for (const buffer *const *section = sections; *section != NULL; section++) {
        buffer_put_bytes(out, buffer_bytes(*section));
        out->failed |= (*section)->failed;
    }
    buffer_free(&counts);
    buffer_free(&values);
    return buffer_check(out, why);
}

void task_metadata_clear(task_metadata *metadata)
{
    metadata->rows = (row_counts){0};
    counters_free(&metadata->counts);
    globals_free(&metadata->globals);
    buffer_free(&metadata->notes);
    buffer_free(&metadata->record_counts);
    buffer_free(&metadata->samples);
    string_list_free(&metadata->warned_topics);
}

bool task_metadata_open(mr_bytes encoded, task_metadata_view *view, failure *why)
{
    cursor in = cursor_over(encoded);
    for (size_t i = 0; i < ROW_COUNTS; i++) {
        view->rows.of[i] = cursor_u64(&in);
    }
    view->counts = cursor_bytes(&in);
    view->globals = cursor_bytes(&in);
    view->notes = cursor_bytes(&in);
    view->record_counts = cursor_bytes(&in);
    view->samples = cursor_bytes(&in);
    return cursor_check(&in, "a task's report", why);
}

bool task_metadata_replay_notes(const task_metadata_view *view, note_sink sink, failure *why)
{
    for (cursor in = cursor_over(view->notes); in.rest.size > 0;) {
        note_kind kind = (note_kind)cursor_u32(&in);
        const char *topic = cursor_string(&in);
        const char *text = cursor_string(&in);
        if (!cursor_check(&in, "a task's note", why)) {
            return false;
        }
        sink.take(sink.context, kind, topic, text);
    }
    return true;
}
