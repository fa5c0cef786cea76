#include "command/environment.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static bool is_of_launcher(const char *entry)
{
    for (const char *const *prefix = LAUNCHER_PREFIXES; *prefix != NULL; prefix++) {
        if (*entry == **prefix && strncmp(entry, *prefix, strlen(*prefix)) == 0) {
            return true;
        }
    }
    return false;
}

bool command_environment_varies_by_launch(const char *name)
{
    return fnmatch(VARY_BY_LAUNCH, name, FNM_EXTMATCH) == 0 || is_of_launcher(name);
}

static bool is_changed(const char *entry, char *const *changes)
{
    size_t size = strcspn(entry, "=");
    for (; changes != NULL && *changes != NULL; changes++) {
        if (strncmp(*changes, entry, size) == 0 && strchr("=", (*changes)[size]) != NULL) {
            return true;
        }
    }
    return false;
}

static size_t count_entries(char *const *entries)
{
    size_t count = 0;
    while (entries != NULL && entries[count] != NULL) {
        count++;
    }
    return count;
}

char **command_environment_new(char *const *changes)
{
    char **variables = calloc(count_entries(environ) + count_entries(changes) + 1, sizeof(char *));
    if (variables == NULL) {
        return NULL;
    }
    char **next = variables;
    for (char **entry = environ; *entry != NULL; entry++) {
        if (!is_of_launcher(*entry) && !is_changed(*entry, changes)) {
            *next++ = *entry;
        }
    }
    for (; changes != NULL && *changes != NULL; changes++) {
        if (strchr(*changes, '=') != NULL && !is_changed(*changes, changes + 1)) {
            *next++ = *changes;
        }
    }
    return variables;
}
