#include "front/launch.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/notes.h"
#include "base/quantity.h"
#include "front/invocation.h"
#include "front/probe.h"
#include "front/reaper.h"
#include "supervisor/front_link.h"

enum {
    MOST_RANKS = 1000000,
    MOST_RANKS_ON_NODE = 1024,
    USUAL_MOST_RELAUNCHES = 5,
    MOST_FAILED_STARTS = 3,
    POLL_MILLISECONDS = 50
};

/* How long the launcher may outlast rank 0, which it should notice at once. */
#define LINGER_SECONDS 1.0
/* The same after an outcome, when the ranks still have to leave MPI. */
#define FINISH_SECONDS 10.0

static bool count_ranks(launch *self, const char *text, failure *why)
{
    int64_t ranks = launch_plan_all_ranks(&self->plan);
    int most = self->plan.is_local && ranks < MOST_RANKS_ON_NODE ? MOST_RANKS_ON_NODE : MOST_RANKS;
    if (strcasecmp(text, "all") != 0 &&
        (text[strspn(text, "0123456789")] != '\0' || !quantity_parse_int(text, &ranks) ||
         ranks < 1 || ranks > most)) {
        return refuse(why, "--ranks needs \"all\" or a number from 1 to %d, not \"%s\"", most,
                      text);
    }
    self->ranks = self->wanted_ranks = (uint32_t)ranks;
    return true;
}

bool launch_open(launch *self, const char *ranks, failure *why)
{
    *self = (launch){.sockets = {-1, -1},
                     .folder_in_use = -1,
                     .errors.fd = -1,
                     .listener.fd = -1,
                     .began = clock_now()};
    const char *text = getenv("MILLRACE_MAX_RELAUNCHES");
    int64_t most = USUAL_MOST_RELAUNCHES;
    if (text != NULL && *text != '\0' &&
        (!quantity_parse_int(text, &most) || most < 0 || most > INT_MAX)) {
        return refuse(why, "MILLRACE_MAX_RELAUNCHES must be a number from 0, not \"%s\"", text);
    }
    self->most_relaunches = (unsigned)most;
    return launch_plan_find(&self->plan, why) && count_ranks(self, ranks, why);
}

static bool keep_remaining_nodes(launch *self, const interrupt *stop, failure *why)
{
    const node_list *nodes = &self->plan.nodes;
    if (nodes->count < 2 || self->plan.kind == LAUNCHER_OTHER) {
        return true;
    }
    /* If none answers in time, it is more likely that this node is overloaded. */
    double seconds = fmax(self->timeout, 15);
    if (!probe_nodes(&self->plan, PROBE_AFTER_LAUNCH, seconds, stop, why) ||
        (nodes_slots(nodes, true) == 0 &&
         !probe_nodes(&self->plan, PROBE_AFTER_LAUNCH, 4 * seconds, stop, why))) {
        return false;
    }
    for (size_t i = 0; i < nodes->count; i++) {
        if (nodes->items[i].is_down && self->needs_all_nodes) {
            return fail(why, "%s; node %s does not answer, and --local-input needs its files",
                        self->report.death.message, nodes->items[i].name);
        }
        if (nodes->items[i].is_down) {
            say("node %s does not answer, and is left out", nodes->items[i].name);
        }
    }
    /* A node gets no more ranks than it had, or than it has slots. */
    uint64_t slots = nodes_slots(nodes, false);
    self->ranks = (uint32_t)fmin(self->wanted_ranks,
                                 ceil((double)nodes_slots(nodes, true) *
                                      fmax(self->wanted_ranks, (double)slots) / (double)slots));
    return self->ranks > 0 || fail(why, "%s, and no node remains", self->report.death.message);
}

static bool prepare_relaunch(launch *self, const interrupt *stop, failure *why)
{
    const char *cause = self->report.death.message;
    self->failed_starts = self->report.has_connected ? 0 : self->failed_starts + 1;
    if (self->launches > self->most_relaunches || self->failed_starts >= MOST_FAILED_STARTS) {
        return fail(why, "%s; giving up after %u launch%s", cause, self->launches,
                    self->launches == 1 ? "" : "es");
    }
    if (self->failed_starts == self->launches && self->launches == MOST_FAILED_STARTS - 1) {
        launch_plan_prefer_mpiexec(&self->plan);
    }
    size_t losses = self->plan.nodes.losses;
    if (!keep_remaining_nodes(self, stop, why)) {
        return false;
    }
    if (self->plan.nodes.losses > losses) {
        self->failed_starts = 0; /* the lost node explains it, and the next start may well work */
    }
    say("%s; launching again on %u rank%s", cause, self->ranks, self->ranks == 1 ? "" : "s");
    return true;
}

static bool run_launcher(launch *self, const launch_command *command, failure *why)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return fail_errno(why, "cannot make a pipe");
    }
    /* MPICH's launcher writes its banners to standard output. */
    pid_t reaper =
        reaper_start(&(reaper_request){command, self->folder != NULL ? -1 : STDOUT_FILENO, ends[1],
                                       self->folder_in_use},
                     why);
    close(ends[1]);
    self->errors.fd = ends[0];
    fcntl(self->errors.fd, F_SETFL, O_NONBLOCK);
    self->reaper = reaper > 0 ? reaper : 0;
    return reaper > 0;
}

bool launch_start(launch *self, const interrupt *stop, failure *why)
{
    if ((self->launches > 0 && !prepare_relaunch(self, stop, why)) ||
        !channel_listen(&self->listener, self->plan.is_local, why)) {
        return false;
    }
    self->report = (launch_report){0};
    self->stop = stop;
    self->silence = 0;
    const channel_address *address = &self->listener.address;
    char *variable = string_format(why, FRONT_VARIABLE "=%s %u %s %u %u %s", address->host,
                                   address->port, address->secret, self->ranks, self->launches++,
                                   self->folder != NULL ? self->folder : "");
    string_list program = {0};
    launch_command command = {0};
    bool ok = variable != NULL && invocation_get(&program, &command.directory, why) &&
              launch_plan_command(&self->plan, self->ranks, &program, variable, &command, why) &&
              run_launcher(self, &command, why);
    launch_command_free(&command);
    string_list_free(&program);
    free(variable);
    return ok;
}

static void take_message(launch *self, const channel_message *message)
{
    launch_report *report = &self->report;
    report->holds_checkpoint |= message->kind == CHANNEL_CHECKPOINT;
    report->is_committing |= message->kind == CHANNEL_COMMITTING;
    report->has_outcome |= message->kind == CHANNEL_OUTCOME;
    double now = clock_now() - self->began;
    if (message->kind == CHANNEL_STAGING) {
        memcpy(report->staging_dir, message->text, sizeof message->text);
    } else if (message->kind == CHANNEL_OUTCOME) {
        failure_set(&report->outcome, (mr_status)message->number, 0, "%s", message->text);
    } else if (message->kind == CHANNEL_BROKEN) {
        fail(&report->death, "%s", message->text);
    } else if (message->kind == CHANNEL_PROGRESS && message->text[0] == '\0') {
        progress_line_erase(&self->line);
    } else if (message->kind == CHANNEL_PROGRESS && progress_line_is_due(&self->line, now)) {
        progress_line_show(&self->line, message->text, now);
    }
}

static void read_messages(launch *self)
{
    int *fd = &self->sockets[CHANNEL_CONTROL];
    while (*fd >= 0 && poll(&(struct pollfd){.fd = *fd, .events = POLLIN}, 1, 0) == 1) {
        channel_message message;
        self->silence = 0;
        if (channel_receive(*fd, &message)) {
            take_message(self, &message);
        } else {
            file_close(fd);
        }
    }
}

static void accept_rank_0(launch *self)
{
    channel_accept(&self->listener, self->sockets);
    if (self->sockets[CHANNEL_CONTROL] >= 0 && self->sockets[CHANNEL_DATA] >= 0) {
        /* A node that dies within a message must not hold this process. */
        setsockopt(self->sockets[CHANNEL_CONTROL], SOL_SOCKET, SO_RCVTIMEO,
                   &(struct timeval){.tv_sec = 10}, sizeof(struct timeval));
        channel_close_listener(&self->listener);
        self->report.has_connected = true;
        self->silence = 0;
    }
}

/* A job's setup may take any time, and the ranks then wait for each other with no heartbeats. */
static void check_nodes_during_setup(launch *self)
{
    const node_list *nodes = &self->plan.nodes;
    size_t losses = nodes->losses;
    if (nodes->count > 1 && self->plan.kind != LAUNCHER_OTHER &&
        probe_nodes(&self->plan, PROBE_DURING_LAUNCH, fmax(self->timeout, 15), self->stop,
                    &(failure){0}) &&
        nodes->losses > losses) {
        fail(&self->report.death, "a node was lost before the job began");
    }
    self->silence = 0;
}

static void end_if_overdue(launch *self)
{
    launch_report *report = &self->report;
    if (!report->has_connected) {
        /* It grows, in case this site is simply slow. */
        double limit = (20 + 6 * self->timeout) * (1 + 2 * self->failed_starts);
        if (self->silence > limit) {
            fail(&report->death, "the ranks did not start within %g s", limit);
            reaper_stop(self->reaper);
        }
    } else if (report->has_outcome) {
        if (self->silence > FINISH_SECONDS) {
            reaper_stop(self->reaper);
        }
    } else if (self->sockets[CHANNEL_CONTROL] < 0 || failure_is_set(&report->death)) {
        if (self->silence > LINGER_SECONDS) {
            reaper_stop(self->reaper);
        }
    } else if (self->expects_heartbeats && self->silence > 2 * self->timeout + 5) {
        if (report->staging_dir[0] == '\0') {
            check_nodes_during_setup(self);
        } else {
            fail(&report->death, "rank 0 was silent for %g s", 2 * self->timeout + 5);
        }
    }
}

static void describe_death(launch *self, int wait_status)
{
    char path[2 * PATH_MAX];
    char note[FAILURE_MESSAGE_SIZE] = "";
    if (self->folder != NULL) {
        snprintf(path, sizeof path, "%s/" FRONT_DEATH_NAME, self->folder, self->launches - 1);
        file_peek_text(path, note, sizeof note);
    }
    failure *death = &self->report.death;
    if (note[0] != '\0') {
        fail(death, "%s", note);
    } else if (self->report.has_connected) {
        fail(death, "the launch ended early, as it does when rank 0 or a node is lost");
    } else {
        fail(death, "%s ended with status %d before the ranks had started",
             basename(self->plan.launcher),
             WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status));
    }
}

static void finish(launch *self, int wait_status)
{
    self->reaper = 0;
    read_messages(self);
    while (relay_pass_on(&self->errors, &self->line)) {
    }
    file_close(&self->errors.fd);
    relay_pass_on(&self->errors, &self->line); /* what it held back */
    progress_line_erase(&self->line);
    file_close(&self->sockets[CHANNEL_CONTROL]);
    file_close(&self->sockets[CHANNEL_DATA]);
    channel_close_listener(&self->listener);
    if (!self->report.has_outcome) {
        describe_death(self, wait_status);
    }
}

bool launch_poll(launch *self)
{
    if (self->reaper == 0) {
        return false;
    }
    struct pollfd sources[2 + CHANNEL_MOST_PENDING] = {
        {.fd = self->errors.fd, .events = POLLIN},
        {.fd = self->report.has_connected ? self->sockets[CHANNEL_CONTROL] : self->listener.fd,
         .events = POLLIN}};
    nfds_t count = 2;
    for (size_t i = 0; self->listener.fd >= 0 && i < CHANNEL_MOST_PENDING; i++) {
        sources[count++] = (struct pollfd){.fd = self->listener.pending[i], .events = POLLIN};
    }
    double start = clock_now();
    poll(sources, count, self->errors.fd >= 0 ? POLL_MILLISECONDS : 1);
    /* Time for which this process was stopped does not count. */
    self->silence += fmin(clock_now() - start, 0.002 * POLL_MILLISECONDS);
    if (self->report.has_connected) {
        read_messages(self);
    } else {
        accept_rank_0(self);
    }
    relay_pass_on(&self->errors, &self->line);
    end_if_overdue(self);
    int status = 0;
    if (waitpid(self->reaper, &status, WNOHANG) != 0) {
        finish(self, status);
    }
    return self->reaper != 0;
}

bool launch_signal(launch *self, int number)
{
    return self->report.has_connected &&
           channel_send(self->sockets[CHANNEL_CONTROL], CHANNEL_SIGNAL, number, "");
}

void launch_stop(launch *self)
{
    if (self->reaper != 0) {
        reaper_stop(self->reaper);
    }
    while (launch_poll(self)) {
    }
}

void launch_close(launch *self)
{
    launch_stop(self);
    file_close(&self->errors.fd);
    channel_close_listener(&self->listener);
    launch_plan_free(&self->plan);
}
