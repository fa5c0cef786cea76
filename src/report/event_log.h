/* What happened in a run, for its statistics and for those who watch it. */
#ifndef REPORT_EVENT_LOG_H
#define REPORT_EVENT_LOG_H

#include "base/buffer.h"
#include "base/counters.h"
#include "base/string_list.h"
#include "task/row_counts.h"

typedef enum run_phase {
    PHASE_PLAN,
    PHASE_SAMPLE,
    PHASE_MAP,
    PHASE_REDUCE, /* with the shuffle, which overlaps it */
    PHASE_COMMIT,
    PHASE_ENDED
} run_phase;

extern const char *const phase_names[PHASE_ENDED];

typedef enum attempt_kind {
    ATTEMPT_SAMPLE,
    ATTEMPT_MAP,
    ATTEMPT_SEAL,
    ATTEMPT_RESTORE,
    ATTEMPT_REDUCE
} attempt_kind;

typedef enum attempt_end {
    END_NOT_YET,
    END_SUCCEEDED,
    END_FAILED,
    END_DROPPED, /* it lost a race, or its segment or wave was given up */
    END_LOST     /* with its rank */
} attempt_end;

/* Times are seconds from the start of the run. Until it ends, `start` is when it was assigned. */
typedef struct attempt_entry {
    attempt_kind kind;
    attempt_end ending;
    uint32_t rank;
    uint32_t task;
    bool backup;
    bool spilled;
    double start;
    double end;
    uint64_t bytes; /* of its split or its partition */
} attempt_entry;

typedef struct rank_entry {
    char *host; /* or NULL */
    char *loss; /* why it was given up, or NULL */
    double lost_at;
    uint64_t spilled_bytes; /* of map output */
} rank_entry;

enum {
    MATRIX_SIDE = 64,
    STAGE_NAME_SIZE = 64,
    MOST_FAILURES_KEPT = 20
};

typedef struct phase_change {
    run_phase phase;
    double at;
} phase_change;

/* A stage is one pass of map and reduce. */
typedef struct stage_entry {
    char name[STAGE_NAME_SIZE]; /* empty in a job that names no stages */
    uint32_t round;             /* how often it has run before */
    double start;
    size_t first_attempt;
    uint64_t shuffled_before;
    double phase_seconds_before[PHASE_ENDED];
} stage_entry;

/* What a stage, or several together, had to do. */
typedef struct stage_figures {
    uint64_t splits;
    uint64_t partitions;
    uint64_t splits_resumed;
    uint64_t partitions_resumed;
    uint64_t expected_bytes;
    row_counts rows;
} stage_figures;

typedef struct past_stage {
    stage_entry entry;
    stage_figures figures;
} past_stage;

/* How far the current stage has come. Work that must be done again does not count. */
typedef struct stage_progress {
    uint32_t *mapped_by; /* for each split, 1 + the rank that holds its output, or 0 */
    uint32_t splits_sampled;
    uint32_t splits_mapped;
    uint64_t bytes_mapped;
    uint64_t bytes_reduced;
    double last_success;
} stage_progress;

typedef struct farm_progress {
    const char *noun; /* NULL for a job that has no farm */
    bool is_running;
    uint64_t total;
    uint64_t done;
    uint64_t failed;
    uint64_t resumed; /* of the done and the failed */
    uint32_t running;
    uint32_t batch; /* the tasks of the current pass */
} farm_progress;

typedef struct event_log {
    const char *job;
    double started; /* by clock_now */
    run_phase phase;
    double phase_since;
    double phase_seconds[PHASE_ENDED];
    phase_change *changes;
    size_t change_count;
    size_t change_capacity;

    stage_entry stage;
    stage_progress done;
    past_stage *past_stages;
    size_t past_stage_count;
    size_t past_stage_capacity;
    stage_figures past_sums;
    farm_progress farm;
    uint64_t forgotten_attempts; /* of a farm */

    rank_entry *ranks;
    uint32_t rank_count;
    uint32_t node_count;
    uint32_t ranks_lost;
    uint64_t memory;

    uint64_t input_files;
    uint64_t input_bytes;    /* as stored */
    uint64_t expected_bytes; /* the sum of the splits' weights */
    bool maps_items;         /* whose weights are no real bytes */
    uint64_t split_size;
    uint32_t splits;
    uint32_t partitions;
    uint32_t splits_resumed;
    uint32_t partitions_resumed;
    uint32_t partitions_committed;
    row_counts rows; /* once the stage has ended */

    attempt_entry *attempts;
    size_t attempt_count;
    size_t attempt_capacity;

    uint32_t failed_attempts[MOST_FAILURES_KEPT]; /* the first few, with their messages */
    string_list failure_messages;

    uint32_t waves;
    double shuffle_seconds; /* in which some rank was receiving */
    double shuffle_since;
    uint64_t shuffled_bytes;
    /* Bytes by sender, then receiver. With more ranks than rows, neighbours share a cell. */
    uint64_t matrix[MATRIX_SIDE][MATRIX_SIDE];
    uint64_t spilled_bytes;
    uint64_t output_rows;
    uint64_t output_bytes;
    counters totals;
    string_list skipped_files;
    string_list skipped_records;
} event_log;

bool event_log_init(event_log *log, const char *job, uint32_t ranks, failure *why);
void event_log_release(event_log *log);

double event_log_now(const event_log *log);
void event_log_enter(event_log *log, run_phase phase);

/* Starts a stage in PHASE_PLAN; for a job's only stage the call is optional. It copies `name`, and
 * zeroes what belongs to a stage: splits, partitions and their counts, expected_bytes, output_rows
 * and output_bytes. All else adds up over the run. */
void event_log_begin_stage(event_log *log, const char *name, uint32_t round);

/* The first stage begins again: what it has mapped so far is dropped. */
void event_log_start_over(event_log *log);

/* Between two batches of a farm, whose splits are numbered from 0 each time. Beyond `most`
 * attempts, only their number is kept. */
void event_log_next_batch(event_log *log, size_t most);

stage_figures event_log_stage_figures(const event_log *log);
stage_figures event_log_sum_stages(const event_log *log);

/* The attempt's number is the count before the call. */
bool event_log_add_attempt(event_log *log, attempt_entry entry, failure *why);
void event_log_end_attempt(event_log *log, uint32_t attempt, attempt_end ending, double seconds);
void event_log_explain_failure(event_log *log, uint32_t attempt, const char *message);
void event_log_add_spill(event_log *log, uint32_t attempt, uint64_t bytes);
bool event_log_lose_rank(event_log *log, uint32_t rank, const char *cause, failure *why);

/* How many rows and columns of the matrix are in use. */
uint32_t event_log_matrix_side(const event_log *log);

/* A reducer has received its partition. */
void event_log_add_shuffle(event_log *log, uint64_t bytes);

/* `sources` is the bytes that came from the ranks of each row of the matrix. */
void event_log_add_traffic(event_log *log, uint32_t receiver, mr_bytes sources);

#endif
