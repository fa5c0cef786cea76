/* What a farm's `plan` and `run` have besides an ordinary task. */
#ifndef TASK_FARM_TASK_H
#define TASK_FARM_TASK_H

#include <stdio.h>

#include "task/task.h"

typedef struct farm_plan {
    FILE *list; /* each task's size as a uint64_t, then its label, a NUL and its work */
    uint64_t added;
    uint64_t done;
    uint64_t failed;
} farm_plan;

typedef struct farm_call {
    const char *folder;

    farm_plan *plan; /* NULL in `run` */
    uint64_t code_hash;
    bool replaces_output;

    const atomic_int *pending_signal; /* NULL in `plan` */
    const atomic_uint *signals;       /* see member.signals */
    unsigned signals_before;
    failure outcome; /* of mr_farm_fail */
    bool ends_job;
} farm_call;

/* Makes the task one of a farm, which cannot emit. */
void farm_task_begin(mr_task *task, farm_call *call, const char *scratch_folder);

/* Fails the task unless it is a `plan` that has not failed. */
bool farm_task_check_plan(mr_task *task);

#endif
