#include "front/front_dir.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "job/machine.h"
#include "supervisor/child.h"

static bool is_usable(const char *folder)
{
    return folder != NULL && access(folder, W_OK | X_OK) == 0;
}

/* The nearest folder above the output that exists. */
static char *beside_output(const char *output)
{
    char *path = output != NULL && *output != '\0' ? path_resolve(output, &(failure){0}) : NULL;
    for (char *cut; path != NULL && (cut = strrchr(path, '/')) != NULL;) {
        *cut = '\0';
        if (access(path, F_OK) == 0) {
            break;
        }
    }
    return path;
}

static staging_dir *make_folder(const options *given, bool is_local, failure *why)
{
    static const output_spec NO_OUTPUT = {.kind = OUTPUT_PRINTED};
    const char *scratch = is_local ? options_get(given, "scratch") : NULL;
    if (scratch != NULL) {
        folder_make_private(scratch, &(failure){0}); /* or else the job refuses it */
    }
    char *beside = beside_output(options_get(given, "output"));
    const char *places[] = {scratch, beside, is_local ? machine_default_scratch() : NULL};
    staging_dir *folder = NULL;
    for (size_t i = 0; folder == NULL && i < COUNT_OF(places); i++) {
        folder =
            is_usable(places[i]) ? staging_dir_open(&NO_OUTPUT, places[i], &(failure){0}) : NULL;
    }
    free(beside);
    return folder != NULL ? folder : staging_dir_open(&NO_OUTPUT, ".", why);
}

static _Noreturn void keep(const front_dir *folder, int users)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setpgid(0, 0);
    prctl(PR_SET_NAME, "folder-keeper");
    close(folder->in_use);
    /* A reader of the front process's output must not wait for this one. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        close(fd);
    }
    while (poll(&(struct pollfd){.fd = users, .events = POLLIN}, 1, 1000) <= 0) {
        staging_dir_refresh(folder->held);
    }
    file_remove_tree(folder->path, &(failure){0});
    _exit(MR_OK);
}

bool front_dir_open(front_dir *folder, const options *given, bool is_local, failure *why)
{
    int ends[2];
    if ((folder->held = make_folder(given, is_local, why)) == NULL) {
        return false;
    }
    folder->path = staging_dir_path(folder->held);
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return fail_errno(why, "cannot make a pipe");
    }
    folder->in_use = ends[1];
    folder->keeper = fork();
    if (folder->keeper == 0) {
        keep(folder, ends[0]);
    }
    bool ok = folder->keeper > 0 || fail_errno(why, "cannot start a process");
    close(ends[0]);
    return ok;
}

void front_dir_close(front_dir *folder)
{
    staging_dir_close(folder->held);
    if (folder->keeper > 0) {
        close(folder->in_use);
        kill(folder->keeper, SIGKILL);
        child_wait(folder->keeper);
    }
    *folder = (front_dir){0};
}
