/* Mapping splits into segments. It runs on the compute thread, and holds no MPI. */
#ifndef TASK_MAPPER_H
#define TASK_MAPPER_H

#include "shuffle/map_output.h"
#include "task/pass.h"
#include "task/task_metadata.h"

/* Narrows an attempt to some of its split's records, which are numbered from 0. */
typedef struct record_filter {
    uint64_t first;
    uint64_t end;
    const uint64_t *skipped; /* in rising order */
    size_t skipped_count;
    bool dry;                    /* throw the output away */
    volatile uint64_t *progress; /* how many records were reached, kept up to date for a crash */
} record_filter;

typedef struct map_request {
    uint32_t segment; /* the map output's number for it */
    uint32_t split;
    mr_bytes encoded_split;
    const atomic_bool *cancelled;
    const record_filter *filter; /* or NULL */
    uint32_t sample_blocks;      /* in a pass that only samples */
    mr_bytes cached;             /* see mr_task */
} map_request;

typedef struct mapper mapper;

/* It borrows both. */
mapper *mapper_new(const pass *shared, map_output *output, failure *why);
void mapper_free(mapper *mapping);

/* Adds a split to the open segment. Naming another segment forgets an unsealed one. */
bool mapper_map(mapper *mapping, const map_request *request, failure *why);

/* Puts all of the open segment in the map output, and appends its task metadata. */
bool mapper_seal(mapper *mapping, buffer *metadata_out, failure *why);

/* Forgets an unsealed segment, and gives back the working memory until it is next used. */
void mapper_release_memory(mapper *mapping);

#endif
