/* What the master keeps of finished work: the ledgers of segments, and the parts. Totals are added
 * up from what is accepted, so work that was repeated or lost counts once. */
#ifndef MASTER_TASK_RESULTS_H
#define MASTER_TASK_RESULTS_H

#include "input/input.h"
#include "master/chain_state.h"
#include "report/event_log.h"

typedef struct harvest harvest;

/* Warnings and skipped input go to the user, each once, and into `log`. */
harvest *harvest_new(journal *log, failure *why);
void harvest_free(harvest *crop);
note_sink harvest_note_sink(harvest *crop);
bool harvest_take_notes(harvest *crop, mr_bytes ledger_bytes, failure *why);

/* Forgets the segments and parts of the pass before. */
bool harvest_begin_pass(harvest *crop, uint32_t partitions, failure *why);

bool harvest_hold_segment(harvest *crop, uint32_t segment, mr_bytes ledger_bytes, failure *why);
bool harvest_accept_segment(harvest *crop, uint32_t segment, failure *why);
void harvest_drop_segment(harvest *crop, uint32_t segment);

/* Once every split is accepted. */
bool harvest_samples(const harvest *crop, buffer *samples, failure *why);
bool harvest_map_counters(harvest *crop, const counters *earlier_stages, mr_bytes *encoded,
                          failure *why);

/* Appends, for the splits from `first` up to `end`, how many records of the same file precede.
 * `plan` is NULL where splits are no files. */
bool harvest_records_before(harvest *crop, const split_plan *plan, uint32_t splits, uint32_t first,
                            uint32_t end, buffer *out, failure *why);

/* `report` is an encoded reduce_report. */
bool harvest_take_part(harvest *crop, uint32_t partition, uint32_t holder, const char *path,
                       mr_bytes report, failure *why);
bool harvest_has_part(const harvest *crop, uint32_t partition);

/* Adds the counters and globals of all accepted work to the chain's, and gives it the rows. */
bool harvest_end_pass(harvest *crop, chain_state *chain, failure *why);

/* Puts the job's counters into the journal. */
bool harvest_total_up(harvest *crop, const chain_state *chain, failure *why);

#endif
