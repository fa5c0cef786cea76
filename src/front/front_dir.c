#include "front/front_dir.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "job/machine.h"

static bool is_usable(const char *folder)
{
    return folder != NULL && access(folder, W_OK | X_OK) == 0;
}

staging_dir *front_dir_open(const options *given, bool is_local, failure *why)
{
    static const output_spec NO_OUTPUT = {.kind = OUTPUT_PRINTED};
    const char *output = options_get(given, "output");
    const char *scratch = options_get(given, "scratch");
    char *beside = output != NULL ? path_parent(output, &(failure){0}) : NULL;
    const char *parent = is_usable(beside) ? beside : ".";
    if (is_local) {
        if (scratch != NULL) {
            folder_make_private(scratch, &(failure){0}); /* or else the ranks refuse it */
        }
        scratch = is_usable(scratch) ? scratch : machine_default_scratch();
        parent = scratch != NULL ? scratch : parent;
    }
    staging_dir *folder = staging_dir_open(&NO_OUTPUT, parent, why);
    free(beside);
    return folder;
}

bool front_dir_print(const char *path, int fd, const char *name, const interrupt *stop,
                     failure *why)
{
    int from = open(path, O_RDONLY | O_CLOEXEC);
    if (from < 0) {
        return errno == ENOENT || fail_errno(why, "cannot read %s", path);
    }
    char block[128 * 1024];
    ssize_t size = 0;
    ssize_t done = 0;
    while (interrupt_check(stop, why)) {
        if (done == size) {
            done = 0;
            if ((size = TEMP_FAILURE_RETRY(read(from, block, sizeof block))) <= 0) {
                break;
            }
        }
        ssize_t moved = write(fd, block + done, (size_t)(size - done));
        if (moved >= 0) {
            done += moved;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno == EPIPE) {
            break;
        } else if (errno != EINTR) {
            fail_errno(why, "cannot write %s", name);
        }
        if (failure_is_set(why)) {
            break;
        }
    }
    if (size < 0) {
        fail_errno(why, "cannot read %s", path);
    }
    close(from);
    return !failure_is_set(why);
}
