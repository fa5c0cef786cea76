/* A task farm: independent tasks that run before the job's first stage, and keep their own results
 * in a folder. Nothing here is collective.
 *
 * `plan` runs on rank 0, and adds the tasks whose results the folder lacks. Each goes to `run` on
 * the next free rank. Then `plan` runs again, and finds what lost ranks left undone. Once it adds
 * no task it writes MR_FARM_TABLE in the folder, and that is the input of the job's batch map. */
#ifndef MILLRACE_FARM_H
#define MILLRACE_FARM_H

#include <millrace/job.h>
#include <millrace/json.h>

#define MR_FARM_TABLE ".table.jsonl"

typedef struct mr_farm {
    const char *noun; /* what messages call a task, such as "point"; it must last */
    mr_hook_fn *plan;
    mr_map_fn *run; /* it applies --task-timeout itself, and its counters are not kept */
    bool backups;   /* otherwise no task runs twice at once */
} mr_farm;

/* The job's inputs and table options are then for mr_farm_scan_inputs, and it needs no input. */
MR_API void mr_job_set_farm(mr_job *job, const mr_farm *farm);

/* In `plan` and `run`: a private folder that all ranks share. It lies in the checkpoint, if there
 * is one, and is removed once the result is committed. */
MR_API const char *mr_farm_folder(const mr_task *task);

/* In `plan`: adds a task. `label` names it in messages, and `run` gets `work`. */
MR_API void mr_farm_add(mr_task *task, const char *label, mr_bytes work);

/* In `plan`: counts a task that has its result already. If the last call of `plan` counts any that
 * failed, the job commits its result but ends with MR_FAILED. */
MR_API void mr_farm_count_finished(mr_task *task, bool failed);

/* In `plan`: a hash of the files and variables that the job depends on. */
MR_API uint64_t mr_farm_code_hash(mr_task *task);

/* In `plan`: an empty file in scratch that has no name. NULL once the task has failed. */
MR_API FILE *mr_farm_scratch_file(mr_task *task);

/* The row lasts until the function returns. A number is as its file spells it, if strtod reads
 * that. Other types than MR_INT64, MR_DOUBLE and MR_BOOL come as MR_TEXT. */
typedef void mr_scan_fn(void *context, const mr_member *row, size_t count);

/* In `plan`: these read every row of the job's inputs, or of the result that it will replace. */
MR_API void mr_farm_scan_inputs(mr_task *task, mr_scan_fn *take, void *context);
MR_API void mr_farm_scan_output(mr_task *task, mr_scan_fn *take, void *context);

/* In `run`: the task is finished, but has failed. Unlike after mr_fail, it is not retried. If
 * `ends_job`, no more tasks start, and the job fails once the running ones are done. */
MR_API void mr_farm_fail(mr_task *task, bool ends_job, const char *format, ...) MR_PRINTF(3, 4);

/* In `run`: the latest signal to stop that this rank got during the task, or 0. Slurm sends it to
 * the task's child processes too. */
MR_API int mr_farm_signal(const mr_task *task);

#endif
