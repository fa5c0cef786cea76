#include "stream/environment.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct hadoop_variable {
    const char *names[2]; /* since Hadoop 2, and before */
    const char *value;    /* NULL where it has none */
} hadoop_variable;

static char **list_changes(const hadoop_variable *own, size_t own_count)
{
    char **variables = calloc(2 * own_count + 1, sizeof *variables);
    for (size_t i = 0; variables != NULL && i < 2 * own_count; i++) {
        const char *value = own[i / 2].value;
        if (asprintf(&variables[i], "%s%s%s", own[i / 2].names[i % 2], value != NULL ? "=" : "",
                     value != NULL ? value : "") < 0) {
            variables[i] = NULL;
            stream_environment_free(variables);
            return NULL;
        }
    }
    return variables;
}

char **stream_environment_new(const mr_task *task, const char *path)
{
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
    char attempt_id[64];
    snprintf(start, sizeof start, "%" PRIu64, share_start);
    snprintf(length, sizeof length, "%" PRIu64, share_size);
    snprintf(number, sizeof number, "%" PRIu32, mr_task_number(task));
    snprintf(task_id, sizeof task_id, "task_local_0001_%c_%06" PRIu32, maps ? 'm' : 'r',
             mr_task_number(task));
    snprintf(attempt_id, sizeof attempt_id, "attempt%s_%" PRIu32, task_id + strlen("task"),
             attempt_number / 2);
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
    return list_changes(own, sizeof own / sizeof *own);
}

void stream_environment_free(char **variables)
{
    for (char **entry = variables; entry != NULL && *entry != NULL; entry++) {
        free(*entry);
    }
    free(variables);
}
