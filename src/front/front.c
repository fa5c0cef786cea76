#include "front/front.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/notes.h"
#include "base/quantity.h"
#include "front/dead_launch.h"
#include "front/front_dir.h"
#include "front/streams.h"
#include "job/settings.h"
#include "supervisor/front_link.h"
#include "supervisor/launcher.h"

#define RANKS_VARIABLE "MILLRACE_RANKS"

/* How long rank 0 gets to stop the job by itself, before the launch is ended for it. */
#define STOP_SECONDS 0.5
/* A launch that lasts this long after a crash in the job's code has survived it. */
#define SURVIVAL_SECONDS 10.0

typedef struct front {
    const front_job *job;
    output_spec output;
    const char *checkpoint; /* the user's, or NULL */
    front_dir folder;
    launch ranks;
} front;

static interrupt stop;
static volatile sig_atomic_t wants_to_save;

static void on_signal(int number)
{
    interrupt_record(&stop, number);
    wants_to_save |= number == SIGUSR1;
}

/* Without SA_RESTART, so that a signal ends a wait for a pipe. SIGHUP stays ignored under nohup. */
static void catch_signals(void)
{
    static const int CAUGHT[] = {SIGUSR1, SIGTERM, SIGINT, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(CAUGHT); i++) {
        struct sigaction before;
        if (sigaction(CAUGHT[i], NULL, &before) == 0 &&
            (before.sa_handler != SIG_IGN || CAUGHT[i] != SIGHUP)) {
            sigaction(CAUGHT[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
        }
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

typedef struct path_text {
    char text[2 * PATH_MAX];
} path_text;

static path_text error_note(const front *self)
{
    path_text path;
    snprintf(path.text, sizeof path.text, "%s/" FRONT_ERROR_NAME, self->ranks.folder,
             self->ranks.launches - 1);
    return path;
}

static void watch(front *self)
{
    bool has_asked_to_save = false;
    double stop_at = 0;
    double checked_at = clock_now();
    double no_crash_at = checked_at;
    while (launch_poll(&self->ranks)) {
        double now = clock_now();
        int number = atomic_load(&stop.signal);
        if (wants_to_save && !has_asked_to_save) {
            has_asked_to_save = launch_signal(&self->ranks, SIGUSR1);
        }
        if (number != 0 && stop_at == 0) {
            stop_at = now + (launch_signal(&self->ranks, number) ? STOP_SECONDS : 0);
        }
        if (stop_at > 0 && now >= stop_at) {
            launch_stop(&self->ranks);
        }
        if (now > checked_at + 1) {
            checked_at = now;
            if (access(error_note(self).text, F_OK) != 0) {
                no_crash_at = now;
            } else if (now > no_crash_at + SURVIVAL_SECONDS) {
                unlink(error_note(self).text);
            }
        }
    }
}

/* Whether a signal ends the run. */
static bool is_stopped(const front *self, failure *why)
{
    int number = atomic_load(&stop.signal);
    if (number == 0 && wants_to_save && self->checkpoint != NULL) {
        number = SIGUSR1;
    }
    if (number != 0) {
        failure_clear(why);
        failure_set(why, self->checkpoint != NULL ? MR_STOPPED : MR_FAILED, 0,
                    "stopped by signal %d (%s)%s", number, strsignal(number),
                    self->checkpoint != NULL ? "; the same command resumes" : "");
    }
    return number != 0;
}

/* Returns whether to launch again. */
static bool handle_death(front *self, uint64_t stamp, failure *why)
{
    const launch_report *report = &self->ranks.report;
    path_text own_checkpoint;
    snprintf(own_checkpoint.text, sizeof own_checkpoint.text, "%s/" FRONT_CHECKPOINT_NAME,
             self->ranks.folder);
    if (dead_launch_clear(report, &self->output, stamp,
                          self->checkpoint != NULL ? self->checkpoint : own_checkpoint.text)) {
        say("warning: %s, but %s was already complete", report->death.message, self->output.path);
        return false;
    }
    char error[FAILURE_MESSAGE_SIZE];
    if (*file_peek_text(error_note(self).text, error, sizeof error) != '\0') {
        return fail(why, "%s", error);
    }
    return !is_stopped(self, why) && (!self->job->runs_once || report->staging_dir[0] == '\0' ||
                                      fail_as(why, &report->death));
}

static void run_until_outcome(front *self, failure *why)
{
    uint64_t stamp = dead_launch_output_stamp(&self->output);
    do {
        if (!launch_start(&self->ranks, &stop, why)) {
            if (!is_stopped(self, why) && self->checkpoint != NULL && self->ranks.launches > 0) {
                size_t used = strlen(why->message);
                snprintf(why->message + used, sizeof why->message - used,
                         "; the same command resumes");
            }
            return;
        }
        watch(self);
    } while (!self->ranks.report.has_outcome && handle_death(self, stamp, why));
    fail_as(why, &self->ranks.report.outcome);
}

/* Only the last launch's output is printed, so no row comes twice. */
static void print_output(const front *self, failure *why)
{
    failure trouble = {0};
    bool ok = true;
    for (uint32_t rank = 0; ok && rank < self->ranks.ranks; rank++) {
        path_text path;
        snprintf(path.text, sizeof path.text, "%s/" FRONT_STDOUT_NAME, self->ranks.folder,
                 self->ranks.launches - 1, rank);
        ok = streams_print(path.text, STDOUT_FILENO, "standard output",
                           self->output.path == NULL ? &stop : NULL, &trouble);
    }
    if (!ok && self->output.path != NULL) {
        say("warning: %s", trouble.message); /* the status says whether there is a result */
    } else if (!ok) {
        fail_as(why, &trouble);
    }
}

const char *front_wanted_ranks(const options *given)
{
    /* The variable is taken away, so that it does not reach the commands that a job runs. */
    static char usual[32];
    if (getenv(RANKS_VARIABLE) != NULL) {
        snprintf(usual, sizeof usual, "%s", getenv(RANKS_VARIABLE));
        unsetenv(RANKS_VARIABLE);
    }
    const char *ranks = options_get_unless_replaced(given, "ranks");
    if (front_link_exists()) {
        return NULL;
    }
    if (ranks == NULL && usual[0] != '\0' && !launcher_has_other_copies()) {
        ranks = usual;
    }
    int64_t number = 0;
    bool is_number = ranks != NULL && quantity_parse_int(ranks, &number);
    if (is_number && number == 1) {
        launcher_ignore();
        return NULL;
    }
    if (ranks == NULL || !launcher_has_other_copies()) {
        return ranks;
    }
    static bool has_warned;
    if (is_number && number != launcher_copy_count() && launcher_is_first_copy() && !has_warned) {
        has_warned = true;
        say("warning: --ranks %s is ignored, since a launcher has started the ranks already",
            ranks);
    }
    return NULL;
}

static bool prepare_folder(front *self, failure *why)
{
    const front_job *job = self->job;
    string_list streams = {0};
    bool ok = streams_among_inputs(job->inputs, &streams, why) &&
              streams_among_options(job->given, &streams, why) &&
              front_dir_open(&self->folder, job->given, self->ranks.plan.is_local, why) &&
              streams_copy(&streams, self->folder.path, &stop, why);
    string_list_free(&streams);
    self->ranks.folder = self->folder.path;
    self->ranks.folder_in_use = self->folder.in_use;
    return ok;
}

void front_run(const front_job *job, const char *ranks, failure *why)
{
    catch_signals();
    front self = {.job = job, .checkpoint = options_get(job->given, "checkpoint")};
    if (launch_open(&self.ranks, ranks, why) &&
        settings_read_worker_timeout(job->given, &self.ranks.timeout, why) &&
        output_from_options(job->given, &self.output, why) && prepare_folder(&self, why)) {
        self.ranks.expects_heartbeats = true;
        self.ranks.needs_all_nodes = options_get(job->given, "local-input") != NULL;
        run_until_outcome(&self, why);
        /* A launch that died may have printed some of its rows. */
        if (self.ranks.report.has_outcome || self.output.path != NULL) {
            print_output(&self, why);
        }
        streams_deliver_reports(job->given, self.folder.path);
    }
    launch_close(&self.ranks);
    front_dir_close(&self.folder);
}

bool front_prepare_rank(const front_job *job, front_dir *copies, failure *why)
{
    if (front_link_exists()) {
        return front_link_folder() == NULL || streams_adopt(job->given, front_link_folder(), why);
    }
    string_list streams = {0};
    bool ok = launcher_has_other_copies() ||
              (streams_among_inputs(job->inputs, &streams, why) &&
               (streams.count == 0 || (front_dir_open(copies, job->given, true, why) &&
                                       streams_copy(&streams, copies->path, NULL, why) &&
                                       streams_adopt(job->given, copies->path, why))));
    string_list_free(&streams);
    return ok;
}
