/* A job's farm. Its tasks are the splits of passes that have no output, a batch to a pass, so that
 * the scheduler's tables stay within --memory. */
#ifndef MASTER_FARM_H
#define MASTER_FARM_H

#include "master/master.h"
#include "task/farm_task.h"
#include "worker/protocol.h"

typedef struct current_farm {
    bool is_running;  /* the current pass is a batch */
    bool is_draining; /* a task has ended the job, and the others finish */
    char *folder;
    string_list table; /* the one path of MR_FARM_TABLE */
    uint64_t code_hash;
    farm_plan plan;
    uint64_t taken; /* from the plan's list */
    buffer batch;
    buffer ends; /* of size_t: where each task ends in the batch */
    uint64_t failures_seen;
} current_farm;

/* True at once for a job that has no farm. */
bool farm_run(master *self);

/* Its label, a NUL and its work. */
mr_bytes farm_task_at(const master *self, uint32_t split);

/* These two do nothing outside a batch. */
void farm_count_answer(master *self, const message *accepted);
void farm_count_running(master *self);

/* The input of the first stage. */
input_list *farm_list_table(const master *self, failure *why);

/* After the commit: fails the job if any task failed. */
void farm_report_failures(master *self);

/* Before the checkpoint is closed. It may block. */
void farm_close(master *self);

#endif
