#include "supervisor/child_exit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/notes.h"
#include "result/commit/commit.h"
#include "supervisor/child.h"
#include "supervisor/front_link.h"
#include "supervisor/launcher.h"
#include "supervisor/open_mpi.h"
#include "supervisor/pmix.h"
#include "supervisor/runtime.h"

/* How long rank 0 gets to end a launch in good order, where MPI cannot go on after a loss. */
#define ORDERLY_END_SECONDS 5.0

static void describe_loss(const monitor *self, int wait_status, char *text, size_t size)
{
    if (self->fatal_silence > 0) {
        snprintf(text, size, "was silent for %g s", self->fatal_silence);
        return;
    }
    child_describe_exit(wait_status, text, size);
    size_t used = strlen(text);
    if (self->shared->activity[0] != '\0') {
        snprintf(text + used, size - used, " in %.*s", ACTIVITY_SIZE, self->shared->activity);
    }
}

/* Exiting now would end the job. So wait until rank 0 ends it, which follows the removal of the
 * staging directory unless rank 0 never learnt of this loss. */
static void wait_for_abort(monitor *self)
{
    for (double overdue = 0;
         !monitor_is_terminating() && getppid() == self->launcher && overdue < FINALIZE_SECONDS;) {
        double passed = monitor_sleep(self);
        overdue += access(self->shared->staging_dir, F_OK) != 0 && errno == ENOENT ? passed : 0;
    }
}

static int wait_for_socket_keeper(monitor *self)
{
    while (!monitor_is_terminating() && getppid() == self->launcher &&
           child_is_running(self->shared->socket_keeper)) {
        monitor_sleep(self);
    }
    return MR_OK;
}

/* Returns success, since rank 0 alone decides the job's exit status. */
static int detach(monitor *self)
{
    open_mpi_sockets_take_over(self->shared->socket_keeper);
    if (!monitor_is_terminating() && pmix_detach_dead_rank()) {
        rank_status_write_note(self->shared, DEPARTED_SUFFIX, "");
    } else if (self->shared->rank != 0) {
        wait_for_abort(self);
    }
    return wait_for_socket_keeper(self);
}

/* Rank 0 reads the note and ends the job, unless the loss has left it stuck inside MPI. */
static int end_launch(monitor *self, const char *cause)
{
    const rank_status *shared = self->shared;
    for (double waited = 0; !monitor_is_terminating() && access(shared->staging_dir, F_OK) == 0;
         waited += monitor_sleep(self)) {
        if (waited > ORDERLY_END_SECONDS) {
            if (front_link_folder() == NULL) {
                say("lost rank %u: it %s" FATAL_LOSS_ADVICE, (unsigned)shared->rank, cause);
            }
            return MR_FAILED;
        }
    }
    wait_for_abort(self);
    return MR_FAILED;
}

/* A rank that was declared lost and then woke exits by itself, while the job goes on. */
static bool left_early(const rank_status *shared)
{
    return shared->rank != 0 && access(shared->staging_dir, F_OK) == 0;
}

/* Opening a staging directory for the same output clears away the one that the dead rank left. */
static void clear_staging_dir(const options *given, const rank_status *shared)
{
    failure ignored = {0};
    output_spec output;
    char *parent = path_parent(shared->staging_dir, &ignored);
    if (parent != NULL && output_from_options(given, &output, &ignored)) {
        staging_dir_close(staging_dir_open(&output, parent, &ignored));
    }
    free(parent);
}

static int fail_job(const options *given, const rank_status *shared, const char *cause,
                    bool crashed_in_task)
{
    bool is_master = launcher_is_first_copy();
    bool resumable = options_get(given, "checkpoint") != NULL;
    if (front_link_folder() == NULL && (is_master || !monitor_is_terminating())) {
        say("%s %s%s%s", is_master ? "rank 0" : "before the job began, a rank", cause,
            crashed_in_task ? CRASH_ADVICE : "",
            resumable && !crashed_in_task ? "; the same command resumes" : "");
    }
    if (is_master && shared->staging_dir[0] != '\0') {
        clear_staging_dir(given, shared);
    }
    return MR_FAILED;
}

int child_exit_handle(monitor *self, int wait_status)
{
    const rank_status *shared = self->shared;
    int stage = atomic_load(&shared->stage);
    if (stage >= RANK_JOB_ENDED) {
        int status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : shared->status;
        if (stage == RANK_FINALIZED && status == MR_OK && left_early(shared)) {
            open_mpi_sockets_take_over(self->shared->socket_keeper);
            return wait_for_socket_keeper(self);
        }
        if (stage == RANK_FINALIZED || status != MR_OK || shared->must_abort) {
            return status;
        }
        return detach(self);
    }
    char cause[2 * ACTIVITY_SIZE];
    describe_loss(self, wait_status, cause, sizeof cause);
    bool is_worker = stage == RANK_JOINED && shared->rank != 0;
    bool is_survivable = is_worker && shared->survives_loss;
    front_link_report_death(cause, !is_survivable && !monitor_is_terminating());
    if (is_worker) {
        rank_status_write_note(shared, "", cause);
        return is_survivable ? detach(self) : end_launch(self, cause);
    }
    bool killed = WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL;
    return fail_job(self->given, shared, cause, shared->activity[0] != '\0' && !killed);
}
