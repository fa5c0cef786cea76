/* Reads FASTA and FASTQ, from any range of a file's bytes.
 *
 * A record for map is a row of codes, one a byte: 0 to 3 for A, C, G and T, and BASE_GAP for any
 * other letter and between sequences. Records overlap, so that each k-mer is in exactly one. */
#ifndef JOBS_KMER_SEQUENCES_H
#define JOBS_KMER_SEQUENCES_H

#include <millrace/reader.h>

enum {
    BASE_GAP = 4,
    SEQUENCE_RECORD_SIZE = 32 * 1024 /* at most */
};

void sequences_read(mr_task *task, mr_source *source, size_t k);

#endif
