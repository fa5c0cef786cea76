/* Turning finished parts into the result, all at once. All but one call are for rank 0. */
#ifndef RESULT_COMMIT_COMMIT_H
#define RESULT_COMMIT_COMMIT_H

#include "base/interrupt.h"
#include "base/notes.h"
#include "result/array/array_set.h"
#include "result/write/part_writer.h"

/* A hidden, private folder where a run keeps all that is not yet the result. It lies beside the
 * output, or in it if that is an empty folder. */
typedef struct staging_dir staging_dir;

/* Refuses an output that may not be replaced or cannot be written, and makes its missing parents.
 * Clears away what dead runs left for the same output. Printed rows have no place of their own, so
 * their staging directory goes in `fallback_parent`. It borrows `output`. */
staging_dir *staging_dir_open(const output_spec *output, const char *fallback_parent, failure *why);

/* An absolute path. Callers may keep their own files and folders in it, under names that do not
 * begin with "result" or "lease". */
const char *staging_dir_path(const staging_dir *staging);

/* Whether the commit would replace an earlier result. */
bool staging_dir_replaces(const staging_dir *staging);

/* Shows other runs that this one lives. Cheap; call it every few seconds, from any one thread. */
void staging_dir_refresh(staging_dir *staging);

/* Removes the folder with all in it. Accepts NULL. */
void staging_dir_close(staging_dir *staging);

typedef struct part_place {
    const char *staging_path;
    uint32_t pass;
    uint32_t partition;
} part_place;

/* For any rank: gives a synced part of a folder its final name and permissions, so that the commit
 * has nothing to do for it. `*path` is then replaced, and the old name removed unless `keep`.
 * Where another attempt has the name, or there are no links, the commit moves the part itself. */
void staging_dir_name_part(const output_spec *output, part_place place, bool keep, char **path);

typedef struct finished_part {
    char *path;
    part_summary summary;
} finished_part;

/* What becomes of rows without values that are JSON already, in one file of JSON Lines. */
typedef enum json_rows {
    JSON_ROWS_WRAPPED, /* {"key": ...}, as any other row */
    JSON_ROWS_KEPT,
    JSON_ROWS_EXPECTED /* kept, and the input was JSON Lines */
} json_rows;

typedef struct commit_request {
    result_schema schema;
    array_set arrays; /* if it has any, the rows are their tiles */
    const provenance *origin;
    const finished_part *parts; /* one or more, in order; for a folder, already synced */
    uint32_t part_count;
    bool keep_parts; /* they belong to a checkpoint, perhaps on another file system */
    size_t memory;   /* the most to use for merging, however many parts there are */
    note_sink notes;
    json_rows json;
    const interrupt *stop;      /* or NULL; nothing is published once it has a signal */
    struct assembly *assembled; /* the file, if the ranks have written it */
} commit_request;

/* The result is then in place and durable, or printed. A failure leaves an earlier one intact. */
bool staging_dir_commit(staging_dir *staging, const commit_request *request, failure *why);

#endif
