/* The functions of millrace/farm.h that tasks call, but for those that scan tables. */
#include "task/farm_task.h"

#include <unistd.h>

#include "base/file.h"

static bool refuse_to_emit(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    (void)context, (void)key, (void)value;
    return fail(why, "the functions of a farm cannot emit");
}

void farm_task_begin(mr_task *task, farm_call *call, const char *scratch_folder)
{
    task->farm = call;
    task->scratch_folder = scratch_folder;
    task_set_output(task, MR_BYTES, MR_BYTES, (record_sink){refuse_to_emit, NULL});
}

bool farm_task_check_plan(mr_task *task)
{
    return task->farm != NULL && task->farm->plan != NULL
               ? task_check(task)
               : fail(task->why, "the job calls a function that is only for a farm's plan");
}

const char *mr_farm_folder(const mr_task *task)
{
    return task->farm != NULL ? task->farm->folder : "";
}

void mr_farm_add(mr_task *task, const char *label, mr_bytes work)
{
    if (!farm_task_check_plan(task)) {
        return;
    }
    FILE *list = task->farm->plan->list;
    uint64_t size = strlen(label) + 1 + work.size;
    task->farm->plan->added++;
    if (fwrite(&size, sizeof size, 1, list) != 1 || fwrite(label, size - work.size, 1, list) != 1 ||
        (work.size > 0 && fwrite(work.data, work.size, 1, list) != 1)) {
        fail_errno(task->why, "cannot write in %s", task->scratch_folder);
    }
}

void mr_farm_count_finished(mr_task *task, bool failed)
{
    if (farm_task_check_plan(task)) {
        ++*(failed ? &task->farm->plan->failed : &task->farm->plan->done);
    }
}

uint64_t mr_farm_code_hash(mr_task *task)
{
    return farm_task_check_plan(task) ? task->farm->code_hash : 0;
}

FILE *mr_farm_scratch_file(mr_task *task)
{
    if (!farm_task_check_plan(task)) {
        return NULL;
    }
    int fd = file_open_nameless(task->scratch_folder);
    FILE *file = fd >= 0 ? fdopen(fd, "w+") : NULL;
    if (file == NULL) {
        fail_errno(task->why, "cannot write in %s", task->scratch_folder);
        if (fd >= 0) {
            close(fd);
        }
    }
    return file;
}

void mr_farm_fail(mr_task *task, bool ends_job, const char *format, ...)
{
    bool runs = task->farm != NULL && task->farm->plan == NULL;
    va_list arguments;
    va_start(arguments, format);
    failure_set_list(runs ? &task->farm->outcome : task->why, MR_FAILED, format, arguments);
    va_end(arguments);
    if (runs) {
        task->farm->ends_job |= ends_job;
    }
}

int mr_farm_signal(const mr_task *task)
{
    const farm_call *call = task->farm;
    if (call == NULL || call->pending_signal == NULL) {
        return 0;
    }
    int pending = atomic_load(call->pending_signal);
    unsigned signals = atomic_load(call->signals);
    return pending != 0 || signals == call->signals_before ? pending : (int)(signals % 256);
}
