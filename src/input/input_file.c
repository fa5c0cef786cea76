#include "input/input_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/file_alias.h"

mr_status input_file_error_status(int error_number)
{
    bool is_of_path = error_number == ENOENT || error_number == ENOTDIR || error_number == EACCES ||
                      error_number == EPERM || error_number == ELOOP ||
                      error_number == ENAMETOOLONG || error_number == ENXIO;
    return is_of_path ? MR_REFUSED : MR_FAILED;
}

bool input_file_fail_errno(const char *path, failure *why)
{
    failure_set(why, input_file_error_status(errno), errno, "cannot read %s", path);
    return false;
}

int input_file_open(const char *path, struct stat *status, failure *why)
{
    int fd = open(file_location(path), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 && errno == EWOULDBLOCK) {
        /* A file server holds a lease on it, which only a regular file can have. */
        fd = open(file_location(path), O_RDONLY | O_NOCTTY | O_CLOEXEC);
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
    if (file_read_at(fd, data, size, offset, file->path, why)) {
        return true;
    }
    if (why->error_number == 0) { /* so it ended early */
        failure_clear(why);
        refuse_shrunk(file, why);
    }
    return false;
}

uint64_t modification_time(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

bool input_file_check_status(const input_file *file, int fd, failure *why)
{
    /* An append sets the time a moment before the size, so check again before refusing the file. */
    for (int attempt = 0; attempt < 3; attempt++) {
        if (attempt > 0) {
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

bool input_file_set_findings(input_file *file, mr_bytes findings, failure *why)
{
    free((char *)file->findings.data);
    char *copy = findings.size > 0 ? array_new(findings.size, 1, why) : NULL;
    file->findings = (mr_bytes){0};
    if (copy != NULL) {
        file->findings = mr_bytes_of(memcpy(copy, findings.data, findings.size), findings.size);
    }
    return file->findings.size == findings.size;
}
