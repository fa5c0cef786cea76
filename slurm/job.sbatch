#!/usr/bin/env bash
# Runs a job on all of an allocation. A site's modules and settings go in site.sh.
#
#   sbatch -N 4 slurm/job.sbatch wordcount IN -o OUT
#   sbatch -n 64 slurm/job.sbatch ./my_program IN -o OUT
#
#SBATCH --job-name=millrace
#SBATCH --no-kill
set -eu
# Slurm runs a copy of this file. If you move the original, set MILLRACE_SLURM to its old folder.
typed=$(
    unset "${!SQUEUE_@}" SLURM_CLUSTERS # the user's filters could hide this job
    squeue --noheader --format=%o --jobs="${SLURM_JOB_ID:?submit this script with sbatch}"
)
here=${MILLRACE_SLURM:-$(cd "$SLURM_SUBMIT_DIR" && realpath "${typed%%.sbatch*}.sbatch")}
# shellcheck source=common.sh
source "${here%/*.sbatch}/common.sh"

launch "$@"
