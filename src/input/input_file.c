#include "input/input_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/hash.h"

mr_status input_file_error_status(int error_number)
{
    switch (error_number) {
    case ENOENT:
    case ENOTDIR:
    case EACCES:
    case EPERM:
    case ELOOP:
    case ENAMETOOLONG:
    case ENXIO:
        return MR_REFUSED;
    default:
        return MR_FAILED;
    }
}

bool input_file_fail_errno(const char *path, failure *why)
{
    failure_set(why, input_file_error_status(errno), errno, "cannot read %s", path);
    return false;
}

int input_file_open(const char *path, struct stat *status, failure *why)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && errno == EWOULDBLOCK) {
        /* A file server holds a lease on it, which only a regular file can have. */
        fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    }
    if (fd < 0 || fstat(fd, status) != 0) {
        input_file_fail_errno(path, why);
    } else if (S_ISREG(status->st_mode)) {
        return fd;
    } else {
        refuse(why, "%s is no longer a regular file", path);
    }
    if (fd >= 0) {
        close(fd);
    }
    return -1;
}

static bool refuse_shrunk(const input_file *file, failure *why)
{
    return refuse(why, "%s shrank during the job: it had %" PRIu64 " bytes", file->path,
                  file->size);
}

bool input_file_refuse_changed(const input_file *file, failure *why)
{
    return refuse(why,
                  "%s was changed or replaced during the job (if each node has its own copy, use "
                  "--local-input)",
                  file->path);
}

bool input_file_read(const input_file *file, int fd, void *data, size_t size, uint64_t offset,
                     failure *why)
{
    for (size_t done = 0; done < size;) {
        ssize_t moved = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
        if (moved == 0) {
            return refuse_shrunk(file, why);
        }
        if (moved < 0 && errno != EINTR) {
            return fail_errno(why, "cannot read %s", file->path);
        }
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

bool input_file_fingerprint(const input_file *file, int fd, char head[HEAD_SIZE],
                            uint64_t *fingerprint, failure *why)
{
    size_t head_size = min_u64(file->size, HEAD_SIZE);
    if (!input_file_read(file, fd, head, head_size, 0, why)) {
        return false;
    }
    *fingerprint = hash_bytes(mr_bytes_of(head, head_size), 0);

    /* Up to four more samples, evenly spread, of which the last ends the file. */
    uint64_t rest = file->size - head_size;
    uint64_t samples = min_u64(divide_up(rest, HEAD_SIZE), 4);
    for (uint64_t i = 0; i < samples; i++) {
        char sample[HEAD_SIZE];
        uint64_t offset = rest - i * (rest / samples);
        if (!input_file_read(file, fd, sample, sizeof sample, offset, why)) {
            return false;
        }
        *fingerprint = hash_bytes(mr_bytes_of(sample, sizeof sample), *fingerprint);
    }
    return true;
}

uint64_t modification_time(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

bool input_file_check_status(const input_file *file, int fd, failure *why)
{
    /* An append sets the time a moment before the size, so look again before blaming the file. */
    for (int look = 0; look < 3; look++) {
        if (look > 0) {
            clock_sleep(0.02);
        }
        struct stat status;
        if (fstat(fd, &status) != 0) {
            return fail_errno(why, "cannot read %s", file->path);
        }
        if ((uint64_t)status.st_size < file->size) {
            return refuse_shrunk(file, why);
        }
        uint64_t time = modification_time(&status);
        if ((uint64_t)status.st_size > file->size ||
            (time >= file->oldest && time <= file->newest)) {
            return true;
        }
    }
    return input_file_refuse_changed(file, why);
}
