# shellcheck shell=bash
# What the batch scripts share. Sourced, not run.

slurm_folder=$(dirname "${BASH_SOURCE[0]}")

# Module systems are seldom written for a strict shell.
set +eu
# shellcheck source=site.sh
source "$slurm_folder/site.sh"
set -eu

say() {
    printf 'millrace: %s\n' "$*" >&2
}

refuse() {
    say "$@"
    exit 2
}

# That of a checkout, that of an install, or the one on PATH.
find_millrace() {
    local candidate
    for candidate in "$slurm_folder"/{../build,../../../bin}/millrace; do
        if [[ -z ${MILLRACE:-} && -x $candidate ]]; then
            MILLRACE=$(realpath "$candidate")
        fi
    done
    type -P "${MILLRACE:-millrace}" >/dev/null ||
        refuse "cannot find ${MILLRACE:-millrace}: build it, or set MILLRACE to its path"
    export MILLRACE=${MILLRACE:-millrace}
}

# Sums a list of Slurm's, such as 32(x3),16.
sum_of() {
    local item total=0
    for item in ${1//,/ }; do
        [[ $item =~ ^([0-9]+)(\(x([0-9]+)\))?$ ]] || refuse "cannot read Slurm's list $1"
        total=$((total + BASH_REMATCH[1] * ${BASH_REMATCH[3]:-1}))
    done
    echo $total
}

# Sets `ranks`: one for each task, or for each CPU where no number of tasks was asked for.
count_ranks() {
    ranks=$(sum_of "${SLURM_NTASKS:-$SLURM_TASKS_PER_NODE}")
    local each=${SLURM_CPUS_PER_TASK:-1}
    if ((each > 1)); then
        say "warning: --cpus-per-task=$each gives each of $ranks rank(s) $each CPUs, but a rank" \
            "computes on one. To use them all, ask for --ntasks=$((ranks * each)) instead."
    fi
}

# Sets `launcher` to a command that wants only a number of ranks after it.
choose_launcher() {
    local extra
    # After sbatch --export=NONE, ranks would not inherit the modules that site.sh has loaded.
    export SLURM_EXPORT_ENV=ALL
    read -ra extra <<<"${MILLRACE_LAUNCHER_OPTIONS:-}"
    case ${MILLRACE_LAUNCHER:-mpirun} in
    # Slurm has confined the job already, and mpirun refuses to bind ranks to hardware threads.
    mpirun) launcher=(mpirun --bind-to none "${extra[@]}" -n) ;;
    srun) launcher=(srun --mpi=pmix --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" "${extra[@]}" -n) ;;
    *) refuse "MILLRACE_LAUNCHER must be mpirun or srun, not $MILLRACE_LAUNCHER" ;;
    esac
    type -P "${launcher[0]}" >/dev/null ||
        refuse "there is no ${launcher[0]}: load your MPI's module in $slurm_folder/site.sh"
}

# Ranks spill to $TMPDIR, which a job inherits from a login node, where it may be a shared folder.
keep_spills_local() {
    case $(stat -f -c %T "${TMPDIR:-/tmp}" 2>/dev/null) in
    nfs* | lustre | gpfs | fhgfs | beegfs | ceph | panfs | cifs | smb*) export TMPDIR=/tmp ;;
    esac
}

# Sets `job` to a built-in job, or to the user's own program if the word holds a slash.
choose_job() {
    case ${1:-} in
    '' | -*) refuse "after the script's name give a job, such as wordcount, or a program's path" ;;
    */*)
        [[ -f $1 && -x $1 ]] || refuse "$1 is not a program that can be run"
        job=("$1")
        ;;
    *)
        find_millrace
        job=("$MILLRACE" "$1")
        ;;
    esac
    if [[ -n ${MILLRACE_SCRATCH:-} && $1 != gen ]]; then
        job+=(--scratch "$MILLRACE_SCRATCH")
    fi
}

# Tools, scripts and programs that own MPI cannot start their own ranks.
starts_own_ranks() {
    case $1 in
    gen | kv | cat | info | validate) return 1 ;;
    */*) [[ $(head -c 4 "$1") == $'\177ELF' ]] && grep -qzx mr_main "$1" ;;
    esac
}

# launch JOB [ARGUMENT]...
# Returns the job's status. Sets `warned` if SIGUSR1 came, and `cancelled` if SIGTERM did.
# shellcheck disable=SC2034 # they are for the caller
launch() {
    choose_job "${1:-}"
    count_ranks
    keep_spills_local
    job+=("${@:2}")
    if starts_own_ranks "$1"; then
        export MILLRACE_RANKS=$ranks MILLRACE_LAUNCHER=${MILLRACE_LAUNCHER:-mpirun}
        export MILLRACE_LAUNCHER_OPTIONS MILLRACE_MAX_RELAUNCHES MILLRACE_FRONT_HOST
    else
        choose_launcher
        # mpirun looks for its own options among the job's, so a shell hides them.
        job=("${launcher[@]}" "$ranks" "$BASH" -c "exec $(printf '%q ' "${job[@]}")")
    fi

    # The shell runs traps only between commands, hence the background and the repeated wait.
    local child='' status interrupted=yes
    trap 'warned=yes interrupted=yes; kill -USR1 "$child" 2>/dev/null || true' USR1
    trap 'cancelled=yes interrupted=yes' TERM
    "${job[@]}" </dev/null &
    child=$!
    while [[ -n $interrupted ]]; do
        interrupted='' status=0
        wait "$child" || status=$?
    done
    return "$status"
}
