#include "front/dead_launch.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/lease.h"
#include "checkpoint/checkpoint.h"
#include "result/commit/commit.h"
#include "result/manifest.h"

uint64_t dead_launch_output_stamp(const output_spec *output)
{
    char path[2 * PATH_MAX];
    struct stat status;
    if (output->path == NULL) {
        return 0;
    }
    snprintf(path, sizeof path, output->kind == OUTPUT_FOLDER ? "%s/" MANIFEST_NAME : "%s",
             output->path);
    return stat(path, &status) == 0
               ? hash_bytes(mr_bytes_of(&status.st_mtim, sizeof status.st_mtim), status.st_ino)
               : 0;
}

/* Its holder is known to be dead, so nobody need wait for it to go stale. */
static void break_lease(const char *folder)
{
    lease_release(lease_take(folder, 0, &(failure){0}));
}

bool dead_launch_clear(const launch_report *report, const output_spec *output, uint64_t stamp,
                       const char *checkpoint_folder)
{
    failure ignored = {0};
    /* The dead rank may not have got as far as the sync, which also has NFS look again. */
    bool is_durable = report->is_committing && output->path != NULL &&
                      file_sync_parent(output->path, &ignored) && file_sync(output->path, &ignored);
    uint64_t now = dead_launch_output_stamp(output);
    bool has_committed = is_durable && now != 0 && now != stamp;
    char *parent =
        report->staging_dir[0] != '\0' ? path_parent(report->staging_dir, &ignored) : NULL;
    if (parent != NULL) {
        /* Opening another for the same output clears it away. */
        break_lease(report->staging_dir);
        staging_dir_close(staging_dir_open(output, parent, &(failure){0}));
    }
    free(parent);
    if (report->holds_checkpoint && checkpoint_folder != NULL) {
        break_lease(checkpoint_folder);
        if (has_committed) {
            checkpoint_close(checkpoint_open(checkpoint_folder, &(failure){0}), true);
        }
    }
    return has_committed;
}
