/* The input files and their splits. */
#ifndef MASTER_INPUTS_H
#define MASTER_INPUTS_H

#include "input/list/seek_index.h"
#include "master/master.h"
#include "result/commit/commit.h"

typedef struct job_inputs {
    buffer *node_files; /* with --local-input, what the first rank of each node has listed */
    input_list *files;
    indexer *indexing; /* while there is one, the splits are the ranges that it needs scanned */
    split_plan *splits;
} job_inputs;

void inputs_add_node_files(master *self, uint32_t rank, mr_bytes encoded);

/* These three read the file system. */
bool inputs_list(master *self, failure *why);
bool inputs_begin_index(master *self, index_settings wanted, failure *why);
bool inputs_split(master *self, uint64_t split_size, failure *why);

/* Refuses to replace a result when there is no input file, or all were skipped. */
bool inputs_check(master *self, failure *why);
json_rows inputs_json_rows(const master *self, failure *why);
void inputs_free(master *self);

#endif
