/* The private folder that the front process shares with its ranks. A process, folder-keeper, keeps
 * its lease fresh, and removes it if the front process is killed. */
#ifndef FRONT_FRONT_DIR_H
#define FRONT_FRONT_DIR_H

#include <sys/types.h>

#include "base/options.h"
#include "result/commit/commit.h"

/* Starts zeroed. */
typedef struct front_dir {
    staging_dir *held;
    const char *path;
    pid_t keeper;
    int in_use; /* the keeper waits until no process has this descriptor open */
} front_dir;

/* It lies beside the output; or in scratch, if all ranks are on this node and there is no output or
 * --scratch is given. Close it even after a failure. */
bool front_dir_open(front_dir *folder, const options *given, bool is_local, failure *why);
void front_dir_close(front_dir *folder);

#endif
