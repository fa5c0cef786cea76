/* Atomic replacement: writing under a temporary name, then renaming. */
#include "base/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/permissions.h"

/* A name too long to take a suffix gives way to its hash. */
static char *hidden_path(const char *path, failure *why)
{
    enum {
        LONGEST_NAME = 200
    };
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;
    char digits[17];
    snprintf(digits, sizeof digits, "%016" PRIx64, hash_bytes(mr_string(name), 0));
    return string_format(why, "%.*s.%s.%ld.tmp", (int)(name - path), path,
                         strlen(name) <= LONGEST_NAME ? name : digits, (long)getpid());
}

static bool begin_draft(file_draft *draft, const char *path, mode_t mode, failure *why)
{
    *draft = (file_draft){.path = path, .fd = -1};
    char *hidden = hidden_path(path, why);
    if (hidden == NULL) {
        return false;
    }
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    draft->fd = open(hidden, flags, mode);
    if (draft->fd < 0 && errno == EEXIST && unlink(hidden) == 0) {
        draft->fd = open(hidden, flags, mode);
    }
    if (draft->fd < 0) {
        fail_errno(why, "cannot write %s", path);
        free(hidden);
        return false;
    }
    draft->hidden = hidden;
    return true;
}

bool file_draft_begin(file_draft *draft, const char *path, failure *why)
{
    bool replaces = access(path, F_OK) == 0;
    bool ok = begin_draft(draft, path, replaces ? 0600 : 0666, why);
    if (ok && replaces) {
        permissions_copy(path, draft->hidden);
    }
    return ok;
}

bool file_draft_begin_private(file_draft *draft, const char *path, failure *why)
{
    return begin_draft(draft, path, 0600, why);
}

bool file_draft_sync(file_draft *draft, failure *why)
{
    draft->synced = fsync(draft->fd) == 0;
    return draft->synced || fail_errno(why, "cannot sync %s", draft->path);
}

bool file_draft_commit(file_draft *draft, failure *why)
{
    bool ok = (close(draft->fd) == 0 && rename(draft->hidden, draft->path) == 0) ||
              fail_errno(why, "cannot write %s", draft->path);
    if (!ok) {
        unlink(draft->hidden);
    }
    free(draft->hidden);
    draft->hidden = NULL;
    return ok && (!draft->synced || file_sync_parent(draft->path, why));
}

void file_draft_abandon(file_draft *draft)
{
    if (draft->hidden != NULL) {
        close(draft->fd);
        unlink(draft->hidden);
        free(draft->hidden);
        draft->hidden = NULL;
    }
}

static bool finish_draft(file_draft *draft, mr_bytes contents, bool durable, failure *why)
{
    bool ok = file_write(draft->fd, contents.data, contents.size, draft->path, why) &&
              (!durable || file_draft_sync(draft, why)) && file_draft_commit(draft, why);
    file_draft_abandon(draft);
    return ok;
}

bool file_replace(const char *path, mr_bytes contents, bool durable, failure *why)
{
    file_draft draft;
    return file_draft_begin(&draft, path, why) && finish_draft(&draft, contents, durable, why);
}

bool file_replace_private(const char *path, mr_bytes contents, failure *why)
{
    file_draft draft;
    return file_draft_begin_private(&draft, path, why) && finish_draft(&draft, contents, true, why);
}
