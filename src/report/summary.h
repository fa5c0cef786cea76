/* The totals of an event log, computed in time linear in its attempts. */
#ifndef REPORT_DIGEST_H
#define REPORT_DIGEST_H

#include "report/humanize.h"

/* Of the map attempts, or of the reduce attempts. */
typedef struct work_summary {
    uint64_t attempts;
    double busy_seconds;
    double useful_seconds;  /* less backups, and attempts that came to nothing */
    double longest_seconds; /* each stage's longest attempt, added up */
} work_summary;

typedef struct rank_summary {
    double busy_seconds;
    double map_seconds; /* of attempts that ended, failures aside */
    uint64_t map_bytes;
    uint32_t failed;
    uint32_t backups;
    uint32_t dropped;
} rank_summary;

/* The partitions of the stage that shuffled most. */
typedef struct skew_summary {
    stage_entry stage;
    uint64_t *sizes; /* 0 for one that has not been shuffled */
    uint32_t count;
    uint32_t received;
    uint32_t largest;
    double mean; /* of those that were shuffled */
} skew_summary;

typedef struct run_summary {
    const event_log *log;
    double seconds;
    double phase_seconds[PHASE_ENDED];
    stage_figures sums;
    size_t stage_count;

    work_summary map;
    work_summary reduce;
    uint64_t backups;
    uint64_t backups_finished;
    uint64_t failed;
    double failed_seconds;

    rank_summary *ranks;
    uint32_t workers; /* ranks but for a master that takes no tasks */
    uint64_t map_spilled_bytes;
    skew_summary skew;
} run_summary;

/* It borrows `log`. Release it even if this fails. */
bool summary_make(run_summary *summary, const event_log *log, failure *why);
void summary_release(run_summary *summary);

/* A stage, past or current. The current one ends at the present time. */
typedef struct stage_span {
    stage_entry entry;
    stage_figures figures;
    double end;
    size_t end_attempt;
    uint64_t shuffled_bytes;
} stage_span;

stage_span summary_stage(const run_summary *summary, size_t index);

/* A stage with no name of its own goes by the job's. */
phrase summary_name_stage(const run_summary *summary, const stage_entry *stage);

/* An attempt that is still running counts until now. */
static inline double summary_end_of(const run_summary *summary, const attempt_entry *entry)
{
    return entry->ending == END_NOT_YET ? summary->seconds : entry->end;
}

#endif
