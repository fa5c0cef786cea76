#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_alias.h"

void file_reserve_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0) {
            return;
        }
    }
}

bool file_write(int fd, const void *data, size_t size, const char *path, failure *why)
{
    for (size_t done = 0; done < size;) {
        ssize_t moved = write(fd, (const char *)data + done, size - done);
        if (moved < 0 && errno != EINTR) {
            return fail_errno(why, "cannot write %s", path);
        }
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

bool file_print(int fd, mr_bytes bytes, const char *name, const interrupt *stop, failure *why)
{
    for (size_t done = 0; done < bytes.size;) {
        if (!interrupt_check(stop, why)) {
            return false;
        }
        ssize_t moved = write(fd, bytes.data + done, bytes.size - done);
        if (moved >= 0) {
            done += (size_t)moved;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno != EPIPE && fail_errno(why, "cannot write %s", name);
        }
    }
    return true;
}

bool file_write_at(int fd, const void *data, size_t size, uint64_t offset, const char *path,
                   failure *why)
{
    for (size_t done = 0; done < size;) {
        ssize_t moved = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (moved < 0 && errno != EINTR) {
            return fail_errno(why, "cannot write %s", path);
        }
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

bool file_read_at(int fd, void *data, size_t size, uint64_t offset, const char *path, failure *why)
{
    for (size_t done = 0; done < size;) {
        ssize_t moved = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
        if (moved == 0) {
            return fail(why, "cannot read %s: it ends too early", path);
        }
        if (moved < 0 && errno != EINTR) {
            return fail_errno(why, "cannot read %s", path);
        }
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

mr_bytes file_peek(const char *path, char *start, size_t size, failure *why)
{
    struct stat status;
    if (stat(file_location(path), &status) == 0 && !S_ISREG(status.st_mode)) {
        return mr_bytes_of(start, 0);
    }
    int fd = open(file_location(path), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    ssize_t moved = fd >= 0 ? read(fd, start, size) : -1;
    if (moved < 0) {
        fail_errno(why, "cannot read %s", path);
    }
    if (fd >= 0) {
        close(fd);
    }
    return mr_bytes_of(start, moved > 0 ? (size_t)moved : 0);
}

char *file_peek_text(const char *path, char *text, size_t size)
{
    text[file_peek(path, text, size - 1, &(failure){0}).size] = '\0';
    return text;
}

static bool load_rest(int fd, const char *path, buffer *contents, failure *why)
{
    enum {
        STEP = 64 * 1024
    };
    for (;;) {
        char *room = buffer_reserve(contents, STEP);
        if (room == NULL) {
            return fail_memory(why);
        }
        ssize_t moved = read(fd, room, STEP);
        if (moved == 0) {
            return true;
        }
        if (moved < 0 && errno != EINTR) {
            return fail_errno(why, "cannot read %s", path);
        }
        contents->size += moved > 0 ? (size_t)moved : 0;
    }
}

bool file_load(const char *path, buffer *contents, failure *why)
{
    int fd = open(file_location(path), O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_errno(why, "cannot read %s", path);
    }
    bool ok = load_rest(fd, path, contents, why);
    close(fd);
    return ok;
}

void file_close(int *fd)
{
    if (*fd >= 0) {
        close(*fd);
    }
    *fd = -1;
}

int file_open_nameless(const char *folder)
{
    int nameless = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (nameless >= 0) {
        return nameless;
    }
    char path[PATH_MAX];
    if ((size_t)snprintf(path, sizeof path, "%s/.millrace-XXXXXX", folder) >= sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0 && unlink(path) != 0) {
        int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

void file_discard(int fd, uint64_t offset, uint64_t size)
{
    /* Failing only costs space until the file is closed. */
    (void)fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)size);
}

bool file_sync(const char *path, failure *why)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_errno(why, "cannot open %s", path);
    }
    /* Some network file systems have no way to sync a folder, and say EINVAL. */
    bool ok = fsync(fd) == 0 || errno == EINVAL || fail_errno(why, "cannot sync %s", path);
    close(fd);
    return ok;
}

static bool sync_file_system(const char *path, failure *why)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && syncfs(fd) == 0) || fail_errno(why, "cannot sync %s", path);
    if (fd >= 0) {
        close(fd);
    }
    return ok;
}

bool file_sync_parent(const char *path, failure *why)
{
    char *parent = path_parent(path, why);
    if (parent == NULL) {
        return false;
    }
    /* A folder that may be entered but not listed, as a shared one often is, cannot be opened. */
    bool is_closed = faccessat(AT_FDCWD, parent, R_OK, AT_EACCESS) != 0 && errno == EACCES;
    bool ok = is_closed ? sync_file_system(path, why) : file_sync(parent, why);
    free(parent);
    return ok;
}

bool file_is_same(const char *path, const char *other)
{
    struct stat one;
    struct stat two;
    return other != NULL && stat(path, &one) == 0 && stat(other, &two) == 0 &&
           one.st_dev == two.st_dev && one.st_ino == two.st_ino;
}

bool file_is_inside(const char *path, const char *other)
{
    struct stat status;
    if (stat(other, &status) != 0) {
        return false;
    }
    char real_path[PATH_MAX];
    char real_other[PATH_MAX];
    return file_is_same(path, other) ||
           (S_ISDIR(status.st_mode) && realpath(path, real_path) != NULL &&
            realpath(other, real_other) != NULL && path_is_within(real_path, real_other));
}

int file_standard_stream(const char *path)
{
    struct stat named;
    if (lstat(path, &named) != 0 || S_ISREG(named.st_mode) || stat(path, &named) != 0) {
        return -1;
    }
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct stat held;
        if (fstat(fd, &held) == 0 && held.st_dev == named.st_dev && held.st_ino == named.st_ino) {
            return fd;
        }
    }
    return -1;
}

bool file_is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode) || file_standard_stream(path) >= 0);
}
