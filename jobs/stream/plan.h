/* A streaming job as its arguments describe it. It is the job's state. */
#ifndef JOBS_STREAM_PLAN_H
#define JOBS_STREAM_PLAN_H

#include <millrace/program.h>

#include "sort/key.h"
#include "stream/lines.h"

/* Starts zeroed. `items` is NULL or ends with NULL. */
typedef struct stream_strings {
    char **items;
    size_t count;
} stream_strings;

/* Returns the new string, or NULL without memory. */
char *stream_strings_add(stream_strings *all, const char *format, ...) MR_PRINTF(2, 3);
void stream_strings_free(stream_strings *all);

/* A mapper, combiner or reducer. */
typedef struct stream_step {
    const char *role;
    const char *text;     /* the command, for messages */
    stream_strings words; /* the program and its arguments; none if the step has no command */
    line_format output;
    mr_row_fn *emit; /* takes the pairs of its output */
} stream_step;

/* The parts of a line that sort or partition it. */
typedef struct stream_key_list {
    sort_key *items;
    size_t count;
    char separator;
    bool is_hadoop; /* sort keys lie within the key, and a missing field comes before all others */
} stream_key_list;

typedef enum stream_builtin {
    BUILTIN_NONE,
    BUILTIN_SUM,
    BUILTIN_MIN,
    BUILTIN_MAX,
    BUILTIN_COUNT,
    BUILTIN_AGGREGATE
} stream_builtin;

typedef struct stream_plan {
    stream_step map;
    stream_step combine;
    stream_step reduce;
    stream_builtin builtin;
    bool is_map_only;
    bool whole_files;
    bool has_header;
    stream_key_list sort_keys;
    stream_key_list partition_keys;
    const char *log_folder; /* or NULL */
    const char *reporter;   /* what starts a report on standard error */
    stream_strings warnings;

    /* These are for Hadoop's arguments. */
    bool is_hadoop;
    bool ignores_status;
    bool ignores_input_key;
    uint32_t reducers;
    line_format input; /* with no key fields, mappers get lines as they are */
    mr_bytes map_input_separator;
    mr_bytes reduce_input_separator;
    mr_bytes result_separator;
    stream_strings variables; /* NAME=VALUE */
    stream_strings files;     /* each one's absolute path, then its name in a command's folder */
    stream_strings archives;  /* likewise */
    const char *scratch;

    stream_strings kept; /* what the members above point to */
    char *mapped_path;   /* the input of the latest mapper */
} stream_plan;

/* stream_strings_add during setup: without memory it fails the job, and gives "". */
const char *stream_keep(mr_job *job, stream_strings *all, const char *format, ...) MR_PRINTF(3, 4);

void stream_key_list_add(mr_job *job, stream_key_list *list, sort_key key);
void stream_plan_free(void *state);

#endif
