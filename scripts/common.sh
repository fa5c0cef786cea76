# shellcheck shell=bash
# What the scripts share. Sourced, not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# nproc knows a batch job's share of the node, but would also obey OpenMP's variables.
cores=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)

heading() {
    printf '\n== %s\n' "$*"
}

# configure FOLDER [CMAKE_OPTION]...
configure() {
    cmake -S "$root" -B "$@" --log-level=WARNING
}

# configure_for_tests FOLDER [CMAKE_OPTION]...
# Debian has no Parquet library, so it comes from conda-forge where that can be had.
configure_for_tests() {
    local prefix
    prefix=$("$root/scripts/conda-env" test) &&
        configure "$@" -DBUILD_TESTING=ON -DMILLRACE_PARQUET_PREFIX="$prefix"
}

# build FOLDER [CMAKE_BUILD_OPTION]...
build() {
    cmake --build "$@" --parallel "$cores"
}

# run_tests FOLDER [CTEST_OPTION]...
# Launching ranks is mostly waiting, so one more test than there are cores still fits.
run_tests() {
    (cd "$1" && ctest --output-on-failure --no-tests=error --parallel $((cores + 1)) "${@:2}")
}
