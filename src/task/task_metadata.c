#include "task/task_metadata.h"

enum {
    MOST_WARNINGS = 100
};

static void take_note(void *context, note_kind kind, const char *topic, const char *text)
{
    ledger *book = context;
    if (kind == NOTE_WARNING) {
        if (book->warned_topics.count == MOST_WARNINGS ||
            string_list_contains(&book->warned_topics, topic)) {
            return;
        }
        failure why = {0};
        book->notes.failed |= !string_list_add(&book->warned_topics, topic, &why);
    }
    buffer_put_u64(&book->notes, kind);
    buffer_put_string(&book->notes, topic);
    buffer_put_string(&book->notes, text);
}

note_sink ledger_note_sink(ledger *book)
{
    return (note_sink){take_note, book};
}

void ledger_add_tally(ledger *book, uint32_t split, uint64_t records)
{
    buffer_put_u64(&book->tallies, split);
    buffer_put_u64(&book->tallies, records);
}

bool ledger_encode(const ledger *book, buffer *out, failure *why)
{
    buffer counts = {0};
    buffer folded = {0};
    counters_encode(&book->counts, &counts);
    globals_encode(&book->folded, &folded);
    const buffer *sections[] = {&counts,        &folded,        &book->notes,
                                &book->tallies, &book->samples, NULL};
    for (const buffer *const *section = sections; *section != NULL; section++) {
        buffer_put_bytes(out, buffer_bytes(*section));
        out->failed |= (*section)->failed;
    }
    buffer_free(&counts);
    buffer_free(&folded);
    return buffer_check(out, why);
}

void ledger_clear(ledger *book)
{
    counters_free(&book->counts);
    globals_free(&book->folded);
    buffer_free(&book->notes);
    buffer_free(&book->tallies);
    buffer_free(&book->samples);
    string_list_free(&book->warned_topics);
}

bool ledger_open(mr_bytes encoded, ledger_view *view, failure *why)
{
    cursor in = cursor_over(encoded);
    view->counts = cursor_bytes(&in);
    view->folded = cursor_bytes(&in);
    view->notes = cursor_bytes(&in);
    view->tallies = cursor_bytes(&in);
    view->samples = cursor_bytes(&in);
    return cursor_check(&in, "a task's report", why);
}

bool ledger_replay_notes(const ledger_view *view, note_sink sink, failure *why)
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
