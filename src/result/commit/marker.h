/* Telling a result from a user's own file. A text result holds only rows, so an extended attribute
 * marks it. The mark lapses when the file changes, and some file systems cannot keep it. */
#ifndef RESULT_COMMIT_MARKER_H
#define RESULT_COMMIT_MARKER_H

#include <stdbool.h>

void marker_set(const char *path);

/* Whether the file has the marker, and has not changed since. */
bool marker_is_set(const char *path);

/* Whether this is certainly a result: a folder or HDF5 file with a manifest, or marked text. */
bool marker_is_result(const char *path);

#endif
