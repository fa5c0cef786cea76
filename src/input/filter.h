/* --include and --exclude, for files and for the members of archives. */
#ifndef INPUT_FILTER_H
#define INPUT_FILTER_H

#include "input/input.h"

/* A pattern may match the whole path or any tail of it that follows a slash; a pattern without a
 * slash, only the last name. `patterns` may be NULL. */
bool filter_matches(const string_list *patterns, const char *path);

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
