#include "stream/environment.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct hadoop_variable {
    const char *names[2]; /* since Hadoop 2, and before */
    const char *value;    /* NULL where it has none */
} hadoop_variable;

static bool add_variable(stream_strings *variables, const hadoop_variable *own)
{
    bool is_set = own->value != NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < 2; i++) {
        ok = stream_strings_add(variables, "%s%s%s", own->names[i], is_set ? "=" : "",
                                is_set ? own->value : "") != NULL;
    }
    return ok;
}

bool stream_environment_fill(const mr_task *task, const char *path, stream_strings *variables,
                             char attempt_id[STREAM_ID_SIZE])
{
    const stream_plan *plan = mr_state(task);
    bool maps = path != NULL;
    uint64_t share_start = 0;
    uint64_t share_size = 0;
    if (maps) {
        mr_split_path(task, &share_start, &share_size);
    }
    /* Commands name files after the attempt, so two that run at once must differ in it. */
    uint32_t attempt_number = 0;
    if (getentropy(&attempt_number, sizeof attempt_number) != 0) {
        attempt_number = (uint32_t)getpid();
    }
    char start[24];
    char length[24];
    char number[16];
    char task_id[48];
    snprintf(start, sizeof start, "%" PRIu64, share_start);
    snprintf(length, sizeof length, "%" PRIu64, share_size);
    snprintf(number, sizeof number, "%" PRIu32, mr_task_number(task));
    snprintf(task_id, sizeof task_id, "task_local_0001_%c_%06" PRIu32, maps ? 'm' : 'r',
             mr_task_number(task));
    snprintf(attempt_id, STREAM_ID_SIZE, "attempt%s_%" PRIu32, task_id + strlen("task"),
             attempt_number / 2);
    /* Hadoop gives the whole path, and a command may run in another folder. */
    char here[PATH_MAX];
    char absolute[2 * PATH_MAX];
    if (plan->is_hadoop && maps && *path != '/' && getcwd(here, sizeof here) != NULL) {
        snprintf(absolute, sizeof absolute, "%s/%s", here, path);
        path = absolute;
    }
    const hadoop_variable own[] = {
        {{"mapreduce_map_input_file", "map_input_file"}, path},
        {{"mapreduce_map_input_start", "map_input_start"}, maps ? start : NULL},
        {{"mapreduce_map_input_length", "map_input_length"}, maps ? length : NULL},
        {{"mapreduce_task_ismap", "mapred_task_is_map"}, maps ? "true" : "false"},
        {{"mapreduce_task_partition", "mapred_task_partition"}, number},
        {{"mapreduce_task_id", "mapred_tip_id"}, task_id},
        {{"mapreduce_task_attempt_id", "mapred_task_id"}, attempt_id},
        {{"mapreduce_job_id", "mapred_job_id"}, "job_local_0001"},
        {{"mapreduce_job_name", "mapred_job_name"}, "stream"},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < sizeof own / sizeof *own; i++) {
        ok = add_variable(variables, &own[i]);
    }
    for (size_t i = 0; ok && i < plan->variables.count; i++) {
        ok = stream_strings_add(variables, "%s", plan->variables.items[i]) != NULL;
    }
    return ok;
}
