/* The private folder that the front process shares with its ranks. */
#ifndef FRONT_FRONT_DIR_H
#define FRONT_FRONT_DIR_H

#include "base/options.h"
#include "result/commit/commit.h"

/* It lies in scratch if all ranks are on this node, and else beside the output. */
staging_dir *front_dir_open(const options *given, bool is_local, failure *why);

/* Copies a file, if it exists, to `fd`. A reader that has left is no failure. */
bool front_dir_print(const char *path, int fd, const char *name, const interrupt *stop,
                     failure *why);

#endif
