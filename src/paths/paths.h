/* The rule for every path that a run is given: it changes nothing but its output, and leaves out of
 * its input only what it wrote itself. */
#ifndef PATHS_PATHS_H
#define PATHS_PATHS_H

#include "job/settings.h"

/* All are borrowed, and any but `output` may be NULL. */
typedef struct run_paths {
    /* What the run writes. */
    const output_spec *output;
    const char *stats;
    const char *report;
    const char *checkpoint;
    const char *scratch;

    /* What it reads. */
    const string_list *inputs;       /* as typed */
    const string_list *dependencies; /* scripts and side inputs */
    const char *option_file;         /* --files-from or --ca-file */
} run_paths;

run_paths paths_of_job(const mr_job *job, const settings *config);

/* Refuses paths that clash with each other, with what the run reads or with a user's file, however
 * they are spelled. Call it before anything is written; it writes nothing itself. */
bool paths_check(const run_paths *paths, failure *why);

/* Lists the input without the run's own files. Refuses an input that the run would replace. */
input_list *paths_list_inputs(const settings *config, note_sink notes, failure *why);

/* Whether the file is empty, or was written by an earlier --stats or --report. */
bool paths_is_stats_file(const char *path);
bool paths_is_report_file(const char *path);

#endif
