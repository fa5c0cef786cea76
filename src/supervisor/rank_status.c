#include "supervisor/rank_status.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"

void rank_status_write_note(const rank_status *shared, const char *suffix, const char *text)
{
    if (shared->staging_dir[0] == '\0') {
        return;
    }
    failure ignored = {0}; /* the master's time-out finds out too */
    char *path = string_format(&ignored, "%s/" LOST_FOLDER "/%" PRIu32 "%s", shared->staging_dir,
                               shared->rank, suffix);
    if (path != NULL) {
        file_replace(path, mr_string(text), false, &ignored);
    }
    free(path);
}
