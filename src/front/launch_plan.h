/* How ranks are started here: by which launcher, with which options, and on which nodes. */
#ifndef FRONT_LAUNCH_PLAN_H
#define FRONT_LAUNCH_PLAN_H

#include <limits.h>

#include "front/nodes.h"

typedef enum launcher_kind {
    LAUNCHER_MPIEXEC, /* that of the MPI which is linked */
    LAUNCHER_SRUN,
    LAUNCHER_OTHER /* all that is known of it is -n */
} launcher_kind;

typedef struct launch_plan {
    launcher_kind kind;
    char launcher[PATH_MAX];
    string_list options;
    node_list nodes; /* none where the launcher finds them itself */
    bool is_local;   /* all ranks will be on this node */
    bool is_in_slurm;
    bool is_default_srun;
    uint64_t tag; /* on the command line of each of Open MPI's daemons that this process starts */
} launch_plan;

/* Free it even after a failure. */
bool launch_plan_find(launch_plan *plan, failure *why);
void launch_plan_free(launch_plan *plan);

/* What `--ranks all` means here. */
uint32_t launch_plan_all_ranks(const launch_plan *plan);

/* For an srun that cannot start this MPI. Does nothing if the user has chosen the launcher. */
void launch_plan_prefer_mpiexec(launch_plan *plan);

/* Starts zeroed. */
typedef struct launch_command {
    string_list words;
    string_list environment;
    const char *directory; /* to start in, or NULL */
} launch_command;

/* Runs `program` as `ranks` copies on the nodes that are up, with `variable` (NAME=VALUE) set. */
bool launch_plan_command(const launch_plan *plan, uint32_t ranks, const string_list *program,
                         const char *variable, launch_command *out, failure *why);

typedef enum probe_moment {
    PROBE_DURING_LAUNCH,
    PROBE_AFTER_LAUNCH /* it also ends the daemons that earlier launches have left */
} probe_moment;

/* Succeeds if the launcher can start a process on that node. */
bool launch_plan_probe_command(const launch_plan *plan, const node *target, probe_moment moment,
                               launch_command *out, failure *why);
void launch_command_free(launch_command *command);

#endif
