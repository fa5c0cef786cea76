/* What the master keeps of finished work: the task metadata of segments, and the parts. Totals are
 * added up from what is accepted, so work that was repeated or lost counts once. */
#ifndef MASTER_TASK_RESULTS_H
#define MASTER_TASK_RESULTS_H

#include "input/input.h"
#include "master/chain_state.h"
#include "report/event_log.h"

typedef struct task_results task_results;

/* Warnings and skipped input go to the user, each once, and into `log`. */
task_results *task_results_new(event_log *log, failure *why);
void task_results_free(task_results *results);
note_sink task_results_note_sink(task_results *results);
bool task_results_take_notes(task_results *results, mr_bytes metadata, failure *why);

/* Forgets the segments and parts of the pass before. */
bool task_results_begin_pass(task_results *results, uint32_t partitions, failure *why);

bool task_results_hold_segment(task_results *results, uint32_t segment, mr_bytes metadata,
                               failure *why);
/* With `holds_notes`, its notes wait for task_results_take_held_notes. */
bool task_results_accept_segment(task_results *results, uint32_t segment, bool holds_notes,
                                 failure *why);
bool task_results_take_held_notes(task_results *results, failure *why);
void task_results_drop_segment(task_results *results, uint32_t segment);

/* Once every split is accepted. */
bool task_results_samples(const task_results *results, buffer *samples, failure *why);
bool task_results_map_counters(task_results *results, const counters *earlier_stages,
                               mr_bytes *encoded, failure *why);

/* Appends, for the splits from `first` up to `end`, how many records of the same file precede.
 * `plan` is NULL where splits are no files. */
bool task_results_records_before(task_results *results, const split_plan *plan, uint32_t splits,
                                 uint32_t first, uint32_t end, buffer *out, failure *why);

/* `report` is an encoded reduce_report. */
bool task_results_take_part(task_results *results, uint32_t partition, uint32_t holder,
                            const char *path, mr_bytes report, failure *why);
bool task_results_has_part(const task_results *results, uint32_t partition);

/* Adds the counters and globals of all accepted work to the chain's, and gives it the rows. */
bool task_results_end_pass(task_results *results, chain_state *chain, failure *why);

/* Puts the job's counters into the event log. */
bool task_results_total_up(task_results *results, const chain_state *chain, failure *why);

#endif
