/* A super-k-mer is a run of k-mers that share a minimizer: the m-mer within them, of either strand,
 * whose hash is least. A run is far smaller than its k-mers, and equal k-mers have equal
 * minimizers, so the runs of one minimizer can be counted on their own, within the cache. */
#ifndef JOBS_KMER_SUPERKMER_H
#define JOBS_KMER_SUPERKMER_H

#include <millrace/task.h>

#include "kmer/bits.h"
#include "kmer/sequences.h"

enum {
    SHORTEST_IN_SUPERKMERS = 11,
    COUNT_ENTRIES = 16 * 1024,
    COUNT_SLOTS = 64 * 1024,
};

/* Room to work in. */
typedef struct superkmer_splitter {
    uint32_t hashes[SEQUENCE_RECORD_SIZE];
    uint32_t least[SEQUENCE_RECORD_SIZE];
    uint32_t starts[SEQUENCE_RECORD_SIZE];
} superkmer_splitter;

/* Emits the runs of at least k codes that have no gap. The key is the minimizer's hash; the value
 * is a byte that counts the bases, then the bases, four to a byte from the lowest bits. */
void superkmer_emit(mr_task *task, superkmer_splitter *splitter, size_t k, mr_bytes codes);

typedef struct kmer_count {
    kmer bits;
    int64_t count;
    uint32_t slot;
} kmer_count;

/* Starts zeroed, and is empty between calls. */
typedef struct kmer_counts {
    size_t used;
    uint16_t slots[COUNT_SLOTS]; /* the number of an entry, from 1 */
    kmer_count entries[COUNT_ENTRIES + 1];
} kmer_counts;

/* Emits the k-mers of one minimizer's runs with their counts. Where they outnumber the entries, a
 * k-mer's count comes in parts; otherwise those below `least_count` are left out. */
void superkmer_count(mr_task *task, kmer_counts *counts, kmer_rules rules, int64_t least_count,
                     mr_values *runs);

#endif
