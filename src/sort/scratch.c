#include "sort/scratch.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/quantity.h"

#define WRITE_SIZE (256 * KIB)

bool scratch_open(scratch *file, failure *why)
{
    if (file->label == NULL) {
        file->label = string_format(why, "a scratch file in %s", file->folder);
    }
    if (file->label == NULL) {
        return false;
    }
    if (file->fd < 0) {
        file->fd = file_open_nameless(file->folder);
    }
    return file->fd >= 0 || fail_errno(why, "cannot make %s (see --scratch)", file->label);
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

static bool hold(scratch *file, const char *data, size_t size, failure *why)
{
    file->size += size;
    buffer_append(&file->unwritten, data, size);
    return buffer_check(&file->unwritten, why);
}

/* Writes end on multiples of WRITE_SIZE, which the page cache takes in one piece each. */
bool scratch_append(scratch *file, const void *data, size_t size, failure *why)
{
    const char *next = data;
    size_t room = WRITE_SIZE - file->size % WRITE_SIZE;
    if (size < room) {
        return hold(file, next, size, why);
    }
    size_t direct = (size - room) / WRITE_SIZE * WRITE_SIZE;
    if (!hold(file, next, room, why) || !scratch_flush(file, why)) {
        return false;
    }
    file->size += direct;
    return scratch_write_at(file, next + room, direct, file->size - direct, why) &&
           hold(file, next + room + direct, size - room - direct, why);
}

void scratch_rewind(scratch *file, uint64_t size)
{
    buffer_clear(&file->unwritten);
    scratch_discard(file, size, file->size - size);
    file->size = size;
}

void scratch_discard(const scratch *file, uint64_t offset, uint64_t size)
{
    file_discard(file->fd, offset, size);
}

bool scratch_damaged(const char *folder, failure *why)
{
    return fail(why, "intermediate data is damaged: check the disk that holds %s", folder);
}
