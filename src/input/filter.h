/* Which files and members of archives are left out: by --include and --exclude, or as markers. */
#ifndef INPUT_FILTER_H
#define INPUT_FILTER_H

#include "input/input.h"

/* A pattern may match the whole path or any tail of it that follows a slash; a pattern without a
 * slash, only the last name. `patterns` may be NULL. */
bool filter_matches(const string_list *patterns, const char *path);

static inline bool filter_includes_all(const input_format *format)
{
    return format->include == NULL || format->include->count == 0;
}

/* Whether `path` is a marker that Hadoop, Spark or Hive keeps beside its data. `listed` holds the
 * names or paths that it was listed with: a name that a person might choose too counts only beside
 * a job's output. */
bool filter_is_marker(const char *path, const string_list *listed);

/* Whether a part or a _SUCCESS file in the same folder as `path` is among `listed`. */
bool filter_is_beside_output(const char *path, const string_list *listed);

typedef enum filter_result {
    FILTER_READ,
    FILTER_UNWANTED,
    FILTER_HIDDEN /* wanted, but what a folder's listing leaves out too */
} filter_result;

/* For a member of the archive that the first `archive_size` bytes of `path` name. An archive is
 * like a folder, but one that --include matches has all its members included. `path` is cut for a
 * moment, and left as it was. */
filter_result filter_member(const input_format *format, char *path, size_t archive_size);

#endif
