/* What happened in a run, for its statistics and for those who watch it. */
#ifndef MASTER_JOURNAL_H
#define MASTER_JOURNAL_H

#include "base/buffer.h"
#include "base/counters.h"
#include "base/string_list.h"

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
    double start;
    double end;
    uint64_t bytes; /* of its split or its partition */
} attempt_entry;

typedef struct rank_entry {
    char *host; /* or NULL */
    char *loss; /* why it was given up, or NULL */
    double lost_at;
} rank_entry;

enum {
    MATRIX_SIDE = 64
};

typedef struct journal {
    const char *job;
    double started; /* by clock_now */
    run_phase phase;
    double phase_since;
    double phase_seconds[PHASE_ENDED];

    rank_entry *ranks;
    uint32_t rank_count;
    uint32_t node_count;
    uint32_t ranks_lost;
    uint64_t memory;

    uint64_t input_files;
    uint64_t input_bytes;    /* as stored */
    uint64_t expected_bytes; /* the sum of the splits' weights */
    uint64_t split_size;
    uint32_t splits;
    uint32_t partitions;
    uint32_t splits_resumed;
    uint32_t partitions_resumed;
    uint32_t partitions_committed;

    attempt_entry *attempts;
    size_t attempt_count;
    size_t attempt_capacity;

    uint32_t waves;
    uint64_t shuffled_bytes;
    /* Bytes by sender, then receiver. With more ranks than rows, neighbours share a cell. */
    uint64_t matrix[MATRIX_SIDE][MATRIX_SIDE];
    uint64_t spilled_bytes;
    uint64_t output_rows;
    uint64_t output_bytes;
    counters totals;
    string_list skipped_files;
    string_list skipped_records;
} journal;

bool journal_init(journal *log, const char *job, uint32_t ranks, failure *why);
void journal_release(journal *log);

double journal_now(const journal *log);
void journal_enter(journal *log, run_phase phase);

/* The attempt's number is the count before the call. */
bool journal_add_attempt(journal *log, attempt_entry entry, failure *why);
void journal_end_attempt(journal *log, uint32_t attempt, attempt_end ending, double seconds);
bool journal_lose_rank(journal *log, uint32_t rank, const char *cause, failure *why);

/* `sources` is the bytes that came from each rank. */
void journal_add_shuffle(journal *log, uint32_t receiver, mr_bytes sources);

/* The figures of --stats. `why` is how the job ended. */
bool journal_save_stats(const journal *log, const failure *ending, const char *path, failure *why);

/* Says in a line or two what a successful job did. */
void journal_say_summary(const journal *log, const char *output);

#endif
