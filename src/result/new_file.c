#include "result/new_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/quantity.h"

static const uint64_t send_step = 4 * MIB;

bool new_file_create(new_file *file, const char *path, bool lasting, failure *why)
{
    *file = (new_file){.path = string_copy(path, why), .lasting = lasting};
    if (file->path == NULL) {
        return false;
    }
    /* An earlier file may be linked into a committed result, so it is never written over. */
    int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
    file->fd = open(path, flags, 0666);
    if (file->fd < 0 && errno == EEXIST && unlink(path) == 0) {
        file->fd = open(path, flags, 0666);
    }
    if (file->fd < 0) {
        fail_errno(why, "cannot write %s", path);
        free(file->path);
        file->path = NULL;
    }
    return file->path != NULL;
}

/* Only a hint: errors show when the file is synced. */
static void send_to_disk(new_file *file, uint64_t start, uint64_t end)
{
#ifdef SYNC_FILE_RANGE_WRITE
    if (file->lasting) {
        sync_file_range(file->fd, (off_t)start, (off_t)(end - start), SYNC_FILE_RANGE_WRITE);
    }
#else
    (void)start;
#endif
    file->sent = end;
}

bool new_file_write_at(new_file *file, const void *data, size_t size, uint64_t offset, failure *why)
{
    if (!file_write_at(file->fd, data, size, offset, file->path, why)) {
        return false;
    }
    file->size = max_u64(file->size, offset + size);
    if (file->size - file->sent >= send_step) {
        send_to_disk(file, file->sent, file->size - file->size % send_step);
    }
    return true;
}

bool new_file_finish(new_file *file, failure *why)
{
    send_to_disk(file, 0, file->size);
    bool ok = close(file->fd) == 0 || fail_errno(why, "cannot write %s", file->path);
    if (!ok) {
        unlink(file->path);
    }
    free(file->path);
    file->path = NULL;
    return ok;
}

void new_file_abandon(new_file *file)
{
    if (file->path != NULL) {
        close(file->fd);
        unlink(file->path);
        free(file->path);
        file->path = NULL;
    }
}
