#include "base/new_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/quantity.h"

static const uint64_t writeback_step = 2 * MIB;
static const uint64_t worth_dropping = 256 * KIB;

bool new_file_create(new_file *file, const char *path, writeback *recent, failure *why)
{
    *file = (new_file){.path = string_copy(path, why), .recent = recent};
    if (file->path == NULL) {
        return false;
    }
    /* An earlier file may be linked into a committed result, so it is never written over. */
    int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
    file->fd = open(path, flags, 0600);
    if (file->fd < 0 && errno == EEXIST && unlink(path) == 0) {
        file->fd = open(path, flags, 0600);
    }
    if (file->fd < 0) {
        fail_errno(why, "cannot write %s", path);
        free(file->path);
        file->path = NULL;
    }
    return file->path != NULL;
}

bool new_file_reopen(new_file *file, const char *path, failure *why)
{
    *file = (new_file){.fd = open(path, O_RDWR | O_CLOEXEC)};
    off_t size = file->fd >= 0 ? lseek(file->fd, 0, SEEK_END) : -1;
    if (size < 0) {
        fail_errno(why, "cannot write %s", path);
    } else {
        file->size = (uint64_t)size;
        file->path = string_copy(path, why);
    }
    if (file->path == NULL && file->fd >= 0) {
        close(file->fd);
    }
    return file->path != NULL;
}

void writeback_free(writeback *recent)
{
    for (size_t i = 0; i < WRITEBACK_RANGES; i++) {
        free(recent->ranges[i].path);
    }
}

/* These calls are only hints: errors show when the file is synced. */
static void start_writeback(const new_file *file, uint64_t start, uint64_t end)
{
#ifdef SYNC_FILE_RANGE_WRITE
    sync_file_range(file->fd, (off_t)start, (off_t)(end - start), SYNC_FILE_RANGE_WRITE);
    if (end - start < worth_dropping) {
        return;
    }
    writeback_range *oldest = &file->recent->ranges[file->recent->next++ % WRITEBACK_RANGES];
    int fd = oldest->path != NULL ? open(oldest->path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd >= 0) {
        posix_fadvise(fd, (off_t)oldest->start, (off_t)oldest->size, POSIX_FADV_DONTNEED);
        close(fd);
    }
    free(oldest->path);
    *oldest = (writeback_range){strdup(file->path), start, end - start};
#else
    (void)file, (void)start, (void)end, (void)worth_dropping;
#endif
}

bool new_file_write_at(new_file *file, const void *data, size_t size, uint64_t offset, failure *why)
{
    if (!file_write_at(file->fd, data, size, offset, file->path, why)) {
        return false;
    }
    new_file_grew(file, offset + size);
    return true;
}

void new_file_grew(new_file *file, uint64_t end)
{
    file->size = max_u64(file->size, end);
    if (file->recent != NULL && file->size >= file->sent + writeback_step) {
        uint64_t whole = file->size - file->size % writeback_step;
        start_writeback(file, file->sent, whole);
        file->sent = whole;
    }
}

bool new_file_finish(new_file *file, failure *why)
{
    if (file->recent != NULL && file->size > file->sent) {
        start_writeback(file, file->sent, file->size);
    }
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
