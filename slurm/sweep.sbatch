#!/usr/bin/env bash
# Runs a scaling study within one allocation, from one rank up to all of it. The arguments are
# those of bench/scale. A site's modules and settings go in site.sh.
#
#   sbatch -N 8 slurm/sweep.sbatch --generate records --sizes 100G -- sort
#
#SBATCH --job-name=millrace-sweep
#SBATCH --exclusive
set -eu
# Slurm runs a copy of this file. If you move the original, set MILLRACE_SLURM to its old folder.
typed=$(
    unset "${!SQUEUE_@}" SLURM_CLUSTERS # the user's filters could hide this job
    squeue --noheader --format=%o --jobs="${SLURM_JOB_ID:?submit this script with sbatch}"
)
here=${MILLRACE_SLURM:-$(cd "$SLURM_SUBMIT_DIR" && realpath "${typed%%.sbatch*}.sbatch")}
# shellcheck source=common.sh
source "${here%/*.sbatch}/common.sh"

find_millrace
count_ranks
choose_launcher
keep_spills_local
exec "$slurm_folder/../bench/scale" --millrace "$MILLRACE" --cores "$ranks" \
    --launcher "${launcher[*]}" ${MILLRACE_SCRATCH:+--scratch "$MILLRACE_SCRATCH"} \
    --results "scale-$SLURM_JOB_ID" "$@"
