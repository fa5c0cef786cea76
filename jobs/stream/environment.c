#include "stream/environment.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "stream/shell.h"

/* With these, an MPI program among the commands would take itself for one of our ranks. */
static const char *const LAUNCHER_PREFIXES[] = {"OMPI_",
                                                "ORTE_",
                                                "PRTE_",
                                                "PMIX_",
                                                "PMI_",
                                                "HYDRA_",
                                                "MPI_LOCAL",
                                                "SLURM_PROCID=",
                                                "SLURM_LOCALID=",
                                                "SLURM_GTIDS=",
                                                "SLURM_STEP",
                                                "SLURM_PMI",
                                                "SLURM_MPI_TYPE=",
                                                "SLURM_SRUN_COMM_",
                                                "SLURM_TASK_PID=",
                                                NULL};

/* mpirun adds to the two search paths. An element of a job array keeps its number. */
#define VARY_BY_LAUNCH                                                                             \
    "@(SLURM!(_ARRAY_TASK_ID)|PBS_!(ARRAY*)|LSB_!(JOBINDEX)|"                                      \
    "@(SRUN|LSF|FLUX|PALS|OPAL|HWLOC|UCX|SSH|XDG|DBUS|TMUX|MPI)_*|*_VISIBLE_DEVICES|"              \
    "GPU_DEVICE_ORDINAL|OMP_NUM_THREADS|JOB_ID|HOST?(NAME)|TMP?(DIR)|TEMP|?(LD_LIBRARY_)PATH|"     \
    "?(OLD)PWD|SHLVL|_|TERM|DISPLAY|LINES|COLUMNS|KRB5CCNAME)"

typedef struct hadoop_variable {
    const char *names[2]; /* since Hadoop 2, and before */
    const char *value;    /* NULL where it has none */
} hadoop_variable;

static bool is_passed_on(const char *entry, const hadoop_variable *own, size_t own_count)
{
    for (const char *const *prefix = LAUNCHER_PREFIXES; *prefix != NULL; prefix++) {
        if (strncmp(entry, *prefix, strlen(*prefix)) == 0) {
            return false;
        }
    }
    mr_bytes name = mr_bytes_of(entry, strcspn(entry, "="));
    for (size_t i = 0; i < 2 * own_count; i++) {
        if (mr_equal(name, mr_string(own[i / 2].names[i % 2]))) {
            return false;
        }
    }
    return true;
}

bool stream_environment_varies_by_launch(const char *name)
{
    return word_matches(VARY_BY_LAUNCH, name) || !is_passed_on(name, NULL, 0);
}

static char **join_with_inherited(const hadoop_variable *own, size_t own_count)
{
    size_t inherited = 0;
    while (environ[inherited] != NULL) {
        inherited++;
    }
    char **variables = calloc(inherited + 2 * own_count + 1, sizeof *variables);
    char **next = variables;
    bool ok = variables != NULL;
    for (size_t i = 0; ok && i < inherited; i++) {
        ok = !is_passed_on(environ[i], own, own_count) || (*next++ = strdup(environ[i])) != NULL;
    }
    for (size_t i = 0; ok && i < 2 * own_count; i++) {
        const hadoop_variable *variable = &own[i / 2];
        if (variable->value != NULL) {
            char *entry = NULL;
            ok = asprintf(&entry, "%s=%s", variable->names[i % 2], variable->value) >= 0;
            *next++ = ok ? entry : NULL;
        }
    }
    if (!ok) {
        stream_environment_free(variables);
        return NULL;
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
    return join_with_inherited(own, sizeof own / sizeof *own);
}

void stream_environment_free(char **variables)
{
    for (char **entry = variables; entry != NULL && *entry != NULL; entry++) {
        free(*entry);
    }
    free(variables);
}
