#include "report/side_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"

/* Standard output or error, if the path leads there as /dev/stdout does; or -1. Opened afresh, a
 * file that they were redirected to would have a second position, and a socket would not open. */
static int standard_stream(const char *path)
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

bool side_file_is_stream(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode) || standard_stream(path) >= 0);
}

bool side_file_replaces(const char *path, const char *other)
{
    if (other == NULL || side_file_is_stream(path)) {
        return false;
    }
    failure ignored = {0};
    char *parent = path_parent(path, &ignored);
    char *other_parent = path_parent(other, &ignored);
    bool same = parent != NULL && file_is_same(parent, other_parent) &&
                strcmp(basename(path), basename(other)) == 0;
    free(parent);
    free(other_parent);
    return same;
}

bool side_file_check(const char *name, const char *path, const char *output, failure *why)
{
    if (side_file_is_stream(path)) {
        return standard_stream(path) >= 0 || access(path, W_OK) == 0 ||
               refuse_errno(why, "--%s: cannot write %s", name, path);
    }
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        return refuse(why, "--%s %s is %s", name, path,
                      S_ISDIR(status.st_mode)   ? "a folder"
                      : S_ISLNK(status.st_mode) ? "a link: name the file itself"
                                                : "neither a file nor a stream");
    }
    char *parent = path_parent(path, why);
    bool ok = parent != NULL &&
              (access(parent, W_OK | X_OK) == 0 ||
               refuse_errno(why, "--%s: cannot write %s", name, path)) &&
              (!(file_is_same(parent, output) || side_file_replaces(path, output)) ||
               refuse(why, "--%s %s must lie outside the output", name, path));
    free(parent);
    return ok;
}

static bool write_stream(const char *path, mr_bytes contents, failure *why)
{
    int fd = standard_stream(path);
    if (fd >= 0) {
        fflush(fd == STDOUT_FILENO ? stdout : stderr);
        return file_write(fd, contents.data, contents.size, path, why);
    }
    /* Opening a pipe that nobody reads would otherwise wait for ever. */
    fd = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) {
        return errno == ENXIO ? fail(why, "cannot write %s: nobody is reading it", path)
                              : fail_errno(why, "cannot write %s", path);
    }
    bool ok = (fcntl(fd, F_SETFL, 0) == 0 || fail_errno(why, "cannot write %s", path)) &&
              file_write(fd, contents.data, contents.size, path, why);
    return (close(fd) == 0 || fail_errno(why, "cannot write %s", path)) && ok;
}

bool side_file_save(const char *path, mr_bytes contents, failure *why)
{
    return side_file_is_stream(path) ? write_stream(path, contents, why)
                                     : file_replace(path, contents, false, why);
}

bool side_file_save_json(const char *path, const json_t *value, failure *why)
{
    buffer text = {0};
    bool ok = json_format(value, &text, why) && side_file_save(path, buffer_bytes(&text), why);
    buffer_free(&text);
    return ok;
}
