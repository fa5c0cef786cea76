/* Reducing a partition into a part file. It runs on the compute thread, and holds no MPI. */
#ifndef TASK_REDUCER_H
#define TASK_REDUCER_H

#include "result/write/part_writer.h"
#include "shuffle/receive_buffer.h"
#include "task/pass.h"

typedef struct reduce_request {
    uint32_t partition;
    receive_buffer *received;
    const char *part_path;   /* NULL to keep the rows in the stage output */
    mr_bytes map_counters;   /* encoded, for the part's provenance */
    mr_bytes records_before; /* with MR_INPUT_ORDER: a number for each of the partition's splits */
    mr_bytes cached;         /* see mr_task */
    const atomic_bool *cancelled;
    bool isolate;
} reduce_request;

/* What a finished attempt has to say. */
typedef struct reduce_report {
    part_summary part;
    uint64_t spilled_bytes;
    mr_bytes task_metadata;
} reduce_report;

bool reduce_report_decode(mr_bytes encoded, reduce_report *report, failure *why);

typedef struct reducer reducer;

/* It borrows `shared`. */
reducer *reducer_new(const pass *shared, failure *why);
void reducer_free(reducer *reducing);

/* Appends an encoded reduce_report. On failure there is no file. */
bool reducer_reduce(reducer *reducing, const reduce_request *request, buffer *report, failure *why);

/* Gives back the working memory until it is next used. */
void reducer_release_memory(reducer *reducing);

#endif
