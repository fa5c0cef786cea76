#include "sort/scratch.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"

#define WRITE_SIZE (256 * KIB)

static int open_nameless(const char *folder, failure *why)
{
    int fd = -1;
#ifdef O_TMPFILE
    fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0) {
        return fd;
    }
#endif
    char *path = string_format(why, "%s/.millrace-XXXXXX", folder);
    if (path == NULL) {
        return -1;
    }
    fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0) {
        fail_errno(why, "cannot make a scratch file in %s (see --scratch)", folder);
    } else if (unlink(path) != 0) {
        fail_errno(why, "cannot remove %s", path);
        close(fd);
        fd = -1;
    }
    free(path);
    return fd;
}

bool scratch_open(scratch *file, failure *why)
{
    if (file->label == NULL) {
        file->label = string_format(why, "a scratch file in %s", file->folder);
    }
    if (file->label != NULL && file->fd < 0) {
        file->fd = open_nameless(file->folder, why);
    }
    return file->fd >= 0;
}

void scratch_close(scratch *file)
{
    if (file->label != NULL && file->fd >= 0) {
        close(file->fd);
    }
    free(file->label);
    buffer_free(&file->unwritten);
    *file = scratch_in(file->folder);
}

bool scratch_write_at(scratch *file, const void *data, size_t size, uint64_t offset, failure *why)
{
    return scratch_open(file, why) && file_write_at(file->fd, data, size, offset, file->label, why);
}

bool scratch_read_at(const scratch *file, void *data, size_t size, uint64_t offset, failure *why)
{
    return file_read_at(file->fd, data, size, offset, file->label, why);
}

bool scratch_flush(scratch *file, failure *why)
{
    size_t size = file->unwritten.size;
    file->unwritten.size = 0;
    return size == 0 || scratch_write_at(file, file->unwritten.data, size, file->size - size, why);
}

bool scratch_append(scratch *file, const void *data, size_t size, failure *why)
{
    bool direct = size > WRITE_SIZE / 4;
    if ((direct || file->unwritten.size + size > WRITE_SIZE) && !scratch_flush(file, why)) {
        return false;
    }
    file->size += size;
    if (direct) {
        return scratch_write_at(file, data, size, file->size - size, why);
    }
    buffer_append(&file->unwritten, data, size);
    return buffer_check(&file->unwritten, why);
}

void scratch_rewind(scratch *file, uint64_t size)
{
    buffer_clear(&file->unwritten);
    scratch_discard(file, size, file->size - size);
    file->size = size;
}

void scratch_discard(const scratch *file, uint64_t offset, uint64_t size)
{
#ifdef FALLOC_FL_PUNCH_HOLE
    /* Failing only costs space until the file is closed. */
    (void)fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                    (off_t)size);
#else
    (void)file, (void)offset, (void)size;
#endif
}

bool scratch_damaged(const char *folder, failure *why)
{
    return fail(why, "intermediate data is damaged: check the disk that holds %s", folder);
}
