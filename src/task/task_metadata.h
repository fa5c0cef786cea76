/* All that a segment or a part has besides its records. The master reads it only for work that it
 * accepts, so nothing counts twice. */
#ifndef TASK_TASK_METADATA_H
#define TASK_TASK_METADATA_H

#include "base/counters.h"
#include "base/notes.h"
#include "base/string_list.h"
#include "task/globals.h"
#include "task/row_counts.h"

/* Starts zeroed. */
typedef struct task_metadata {
    row_counts rows;
    counters counts;
    globals globals;
    buffer notes;         /* kind, topic and text of each */
    buffer record_counts; /* for each split: its number, and the records that it passed */
    buffer samples;       /* keys, from a pass that samples */
    string_list warned_topics;
} task_metadata;

note_sink task_metadata_note_sink(task_metadata *metadata);
void task_metadata_add_record_count(task_metadata *metadata, uint32_t split, uint64_t records);
bool task_metadata_encode(const task_metadata *metadata, buffer *out, failure *why);

/* Leaves it empty, and ready for use again. */
void task_metadata_clear(task_metadata *metadata);

/* The sections of the encoded form. */
typedef struct task_metadata_view {
    row_counts rows;
    mr_bytes counts;
    mr_bytes globals;
    mr_bytes notes;
    mr_bytes record_counts;
    mr_bytes samples;
} task_metadata_view;

bool task_metadata_open(mr_bytes encoded, task_metadata_view *view, failure *why);
bool task_metadata_replay_notes(const task_metadata_view *view, note_sink sink, failure *why);

#endif
