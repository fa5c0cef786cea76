#!/usr/bin/env bash
# Runs a job that may outlast its time limit: shortly before that it saves its work and goes back
# into the queue, until it is done. A site's modules and settings go in site.sh.
#
#   sbatch -N 4 --time=4:00:00 slurm/resumable.sbatch sort IN -o OUT
#
#SBATCH --job-name=millrace
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -eu
# Slurm runs a copy of this file. If you move the original, set MILLRACE_SLURM to its old folder.
typed=$(
    unset "${!SQUEUE_@}" SLURM_CLUSTERS # the user's filters could hide this job
    squeue --noheader --format=%o --jobs="${SLURM_JOB_ID:?submit this script with sbatch}"
)
here=${MILLRACE_SLURM:-$(cd "$SLURM_SUBMIT_DIR" && realpath "${typed%%.sbatch*}.sbatch")}
# shellcheck source=common.sh
source "${here%/*.sbatch}/common.sh"

# The user's own --checkpoint comes later, and so wins.
warned='' cancelled='' status=0
launch "${1:-}" --checkpoint "millrace-$SLURM_JOB_ID.checkpoint" "${@:2}" || status=$?

# Not only status 75: a warning that comes while the ranks are still starting kills them.
if [[ -z $warned || -n $cancelled ]] || ((status == 0 || status == 2)); then
    exit "$status"
fi
if ((${SLURM_RESTART_COUNT:-0} >= ${MILLRACE_MAX_REQUEUES:-100})); then
    say "not done after ${SLURM_RESTART_COUNT:-0} requeues (MILLRACE_MAX_REQUEUES)"
else
    # One element of an array has the number of the whole array, which would requeue them all.
    this=$SLURM_JOB_ID
    if [[ $this == "${SLURM_ARRAY_JOB_ID:-}" ]]; then
        this+=_$SLURM_ARRAY_TASK_ID
    fi
    say "the time limit is near: requeueing job $this"
    unset "${!SCONTROL_@}" SLURM_CLUSTERS
    scontrol requeue "$this" && exit "$status"
fi
say "to resume, submit it again; unless it named its own," \
    "add --checkpoint millrace-$SLURM_JOB_ID.checkpoint"
exit "$status"
