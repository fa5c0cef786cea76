/* Runs of k-mers that share a minimizer: the m-mer within them, of either strand, whose hash is
 * least. A run is far smaller than its k-mers, and equal k-mers have equal minimizers, so the runs
 * of one minimizer can be counted on their own, within the cache. */
#ifndef JOBS_KMER_RUNS_H
#define JOBS_KMER_RUNS_H

#include <millrace/task.h>

#include "kmer/bits.h"
#include "kmer/reader.h"

enum {
    SHORTEST_KMER_IN_RUNS = 11,
    TALLY_ENTRIES = 16 * 1024,
    TALLY_SLOTS = 64 * 1024,
};

/* Room to work in. */
typedef struct run_cutter {
    uint32_t hashes[SEQUENCE_RECORD_SIZE];
    uint32_t least[SEQUENCE_RECORD_SIZE];
    uint32_t starts[SEQUENCE_RECORD_SIZE];
} run_cutter;

/* Emits the runs of at least k codes that have no gap. The key is the minimizer's hash; the value
 * is a byte that counts the bases, then the bases, four to a byte from the lowest bits. */
void runs_emit(mr_task *task, run_cutter *cutter, size_t k, mr_bytes codes);

typedef struct tally_entry {
    kmer bits;
    int64_t count;
    uint32_t slot;
} tally_entry;

/* Starts zeroed, and is empty between calls. */
typedef struct run_tally {
    size_t used;
    uint16_t slots[TALLY_SLOTS]; /* the number of an entry, from 1 */
    tally_entry entries[TALLY_ENTRIES + 1];
} run_tally;

/* Emits the k-mers of one minimizer's runs with their counts. Where they outnumber the tally, a
 * k-mer's count comes in parts; otherwise those below `least_count` are left out. */
void runs_count(mr_task *task, run_tally *tally, kmer_rules rules, int64_t least_count,
                mr_values *runs);

#endif
