#include "report/report_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"

bool report_file_check(const char *name, const char *path, failure *why)
{
    if (path == NULL || file_standard_stream(path) >= 0) {
        return true;
    }
    char *parent = path_parent(path, why);
    bool ok = parent != NULL &&
              ((file_is_stream(path) ? access(path, W_OK) : access(parent, W_OK | X_OK)) == 0 ||
               refuse_errno(why, "--%s: cannot write %s", name, path));
    free(parent);
    return ok;
}

static bool write_stream(const char *path, mr_bytes contents, failure *why)
{
    /* Opened afresh, a redirected file would get a second position, and a socket would fail. */
    int fd = file_standard_stream(path);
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

bool report_file_save(const char *path, mr_bytes contents, failure *why)
{
    return file_is_stream(path) ? write_stream(path, contents, why)
                                : file_replace(path, contents, false, why);
}

bool report_file_save_json(const char *path, const json_t *value, failure *why)
{
    buffer text = {0};
    bool ok = json_format(value, &text, why) && report_file_save(path, buffer_bytes(&text), why);
    buffer_free(&text);
    return ok;
}
