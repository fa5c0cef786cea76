/* The files of --stats and --report, which a run writes beside its result. A plain file is replaced
 * by a rename. A stream, such as /dev/stdout or a pipe, is written to. */
#ifndef REPORT_SIDE_FILE_H
#define REPORT_SIDE_FILE_H

#include "base/json.h"

bool side_file_is_stream(const char *path);

/* Refuses a path that cannot be written, or where writing would harm a link or the result. `name`
 * is the option's, and `output` may be NULL. */
bool side_file_check(const char *name, const char *path, const char *output, failure *why);

/* Whether saving one would replace the other, also where neither exists yet. `other` may be NULL.
 */
bool side_file_replaces(const char *path, const char *other);

bool side_file_save(const char *path, mr_bytes contents, failure *why);

/* A NULL `value` fails as out of memory. */
bool side_file_save_json(const char *path, const json_t *value, failure *why);

#endif
