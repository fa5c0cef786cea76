/* The files of --stats and --report, which a run writes beside its result. A plain file is replaced
 * by a rename. A stream, such as /dev/stdout or a pipe, is written to. */
#ifndef REPORT_SIDE_FILE_H
#define REPORT_SIDE_FILE_H

#include "base/json.h"

/* Refuses a path that cannot be written. `name` is the option's, and `path` may be NULL. */
bool report_file_check(const char *name, const char *path, failure *why);

bool report_file_save(const char *path, mr_bytes contents, failure *why);

/* A NULL `value` fails as out of memory. */
bool report_file_save_json(const char *path, const json_t *value, failure *why);

#endif
