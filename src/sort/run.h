/* Runs: sorted records in a scratch file, in blocks that each carry a checksum. */
#ifndef SORT_RUN_H
#define SORT_RUN_H

#include "base/region.h"
#include "record/codec.h"
#include "sort/scratch.h"

typedef struct run {
    uint64_t offset;
    uint64_t size;
    size_t largest_block; /* the memory that reading it takes */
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

typedef struct run_reader {
    const scratch *file;
    run rest;
    region block;
    const char *next;
    const char *end;
} run_reader;

bool run_reader_open(run_reader *reader, const scratch *file, run source, failure *why);

/* False at the end, and on a failure. The record lasts until the next call. */
bool run_reader_next(run_reader *reader, record *pair, failure *why);
void run_reader_close(run_reader *reader);

#endif
