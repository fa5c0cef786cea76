/* Runs: sorted records in a scratch file, in blocks that each carry a checksum. */
#ifndef SORT_RUN_H
#define SORT_RUN_H

#include "base/quantity.h"
#include "sort/scratch.h"
#include "sort/source.h"

/* A larger record has a block of its own. */
#define RUN_BLOCK_SIZE (64 * KIB)

typedef struct run {
    uint64_t offset;
    uint64_t size;
    size_t largest_block;
} run;

/* Starts zeroed but for `file`. */
typedef struct run_writer {
    scratch *file;
    run written;
    buffer block;
} run_writer;

bool run_writer_add(run_writer *writer, record pair, failure *why);

/* Ends the run; the writer can then start another. */
bool run_writer_end(run_writer *writer, run *written, failure *why);
void run_writer_free(run_writer *writer);

/* The memory that reading a run takes. */
uint64_t run_memory(uint64_t largest_block);
record_source *run_open(const scratch *file, run stored, failure *why);

#endif
