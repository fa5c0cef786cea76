/* All that a segment or a part brings besides its records. The master reads the ledgers of the
 * work that it accepts, so nothing in them counts twice. */
#ifndef TASK_TASK_METADATA_H
#define TASK_TASK_METADATA_H

#include "base/counters.h"
#include "base/notes.h"
#include "base/string_list.h"
#include "task/globals.h"

/* Starts zeroed. */
typedef struct ledger {
    counters counts;
    globals folded;
    buffer notes;   /* kind, topic and text of each */
    buffer tallies; /* for each split: its number, and the records that it passed */
    buffer samples; /* keys, from a pass that samples */
    string_list warned_topics;
} ledger;

note_sink ledger_note_sink(ledger *book);
void ledger_add_tally(ledger *book, uint32_t split, uint64_t records);
bool ledger_encode(const ledger *book, buffer *out, failure *why);

/* Leaves it empty, and ready for use again. */
void ledger_clear(ledger *book);

/* The sections of an encoded ledger. */
typedef struct ledger_view {
    mr_bytes counts;
    mr_bytes folded;
    mr_bytes notes;
    mr_bytes tallies;
    mr_bytes samples;
} ledger_view;

bool ledger_open(mr_bytes encoded, ledger_view *view, failure *why);
bool ledger_replay_notes(const ledger_view *view, note_sink sink, failure *why);

#endif
