/* Names such as "-" and "/dev/fd/63" keep their place in rows and messages, while the bytes are
 * read from a copy. */
#ifndef BASE_FILE_ALIAS_H
#define BASE_FILE_ALIAS_H

#include "base/failure.h"

/* For the rest of this process. Call it before there are other threads. */
bool file_alias_add(const char *name, const char *location, failure *why);

/* What to open for `path`: its copy if it has one, or else itself. */
const char *file_location(const char *path);

#endif
