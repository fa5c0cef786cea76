/* For LD_PRELOAD: a file system that stalls, as in a failover. While the file $STALL_FLAG exists,
 * every call below waits if it concerns a path under $STALL_FOLDER. The first call in any process
 * that matches the pattern $STALL_AT, such as "pread *scratch*", makes that file. */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void stall_on_path(const char *call, const char *path)
{
    const char *folder = getenv("STALL_FOLDER");
    const char *flag = getenv("STALL_FLAG");
    const char *trigger = getenv("STALL_AT");
    if (folder == NULL || flag == NULL || trigger == NULL ||
        (path[0] == '/' && strncmp(path, folder, strlen(folder)) != 0)) {
        return;
    }
    int error = errno;
    char text[PATH_MAX + 32];
    snprintf(text, sizeof text, "%s %s", call, path);
    if (fnmatch(trigger, text, 0) == 0) {
        snprintf(text, sizeof text, "%s.once", flag);
        if (mkdir(text, 0700) == 0) {
            mkdir(flag, 0700);
        }
    }
    while (syscall(SYS_faccessat, AT_FDCWD, flag, F_OK) == 0) {
        usleep(20000);
    }
    errno = error;
}

static void stall_on_fd(const char *call, int fd)
{
    char link[32];
    char path[PATH_MAX] = "";
    int error = errno;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, path, sizeof path - 1) > 0 && path[0] == '/') {
        stall_on_path(call, path);
    }
    errno = error;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses)
#define WRAP(type, name, parameters, arguments, stall)                                             \
    __attribute__((visibility("default"))) type name parameters                                    \
    {                                                                                              \
        type(*real) parameters;                                                                    \
        *(void **)&real = dlsym(RTLD_NEXT, #name);                                                 \
        stall;                                                                                     \
        return real arguments;                                                                     \
    }

WRAP(ssize_t, pread64, (int fd, void *to, size_t size, off64_t at), (fd, to, size, at),
     stall_on_fd("pread", fd))
WRAP(ssize_t, pwrite64, (int fd, const void *from, size_t size, off64_t at), (fd, from, size, at),
     stall_on_fd("pwrite", fd))
WRAP(ssize_t, read, (int fd, void *to, size_t size), (fd, to, size), stall_on_fd("read", fd))
WRAP(ssize_t, write, (int fd, const void *from, size_t size), (fd, from, size),
     stall_on_fd("write", fd))
WRAP(int, close, (int fd), (fd), stall_on_fd("close", fd))
WRAP(int, fsync, (int fd), (fd), stall_on_fd("fsync", fd))
WRAP(int, futimens, (int fd, const struct timespec times[2]), (fd, times),
     stall_on_fd("futimens", fd))
WRAP(DIR *, opendir, (const char *path), (path), stall_on_path("opendir", path))
WRAP(int, access, (const char *path, int mode), (path, mode), stall_on_path("access", path))
WRAP(int, unlink, (const char *path), (path), stall_on_path("unlink", path))
WRAP(int, rename, (const char *from, const char *to), (from, to), stall_on_path("rename", to))
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses)
