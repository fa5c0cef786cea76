/* The ranks of a Python script, which run one job after another for it. _ranks.py starts them:
 *
 *     python-ranks PYTHON PACKAGE_PARENT SOCKET N|all    a front process, which launches N ranks
 *     python-ranks PYTHON PACKAGE_PARENT SOCKET alone    one rank, whatever launcher is around
 *     python-ranks PYTHON PACKAGE_PARENT SOCKET launched one of the ranks of the script's launcher
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "apps/tool.h"
#include "base/file.h"
#include "base/quantity.h"
#include "cli/engine.h"
#include "cli/rank.h"
#include "comm/idle_broadcast.h"
#include "front/serve.h"
#include "job/job.h"
#include "job/machine.h"
#include "request.h"
#include "supervisor/front_link.h"
#include "supervisor/launcher.h"
#include "supervisor/monitor.h"

/* The engine reports progress without a context, so the process has one of these. */
static struct {
    frame_peer driver; /* of rank 0 */
    bool driver_is_gone;
    rank_status *supervisor;
    interpreter worker;
    char *session_folder;
    char *cache_folder;
} self;

static bool is_terminating(void *unused)
{
    (void)unused;
    return monitor_is_terminating();
}

static void tell_driver(frame_kind kind, frame *out)
{
    frame_send(self.driver, kind, out, &(failure){0}); /* if it is gone, the next read shows it */
    frame_free(out);
}

static bool hear_driver(frame_kind *kind, buffer *body, failure *why)
{
    bool ok = frame_receive(self.driver, kind, body, why);
    self.driver_is_gone |= !ok && !failure_is_set(why) && !monitor_is_terminating();
    return ok;
}

static bool driver_is_ready(short event)
{
    return poll(&(struct pollfd){.fd = self.driver.socket, .events = event}, 1, 0) == 1;
}

static void take_progress(const char *text, double share)
{
    if (driver_is_ready(POLLOUT)) {
        frame out = {0};
        frame_put_text(&out, text);
        frame_put_number(&out, (uint64_t)(int64_t)(share * 1000));
        tell_driver(FRAME_PROGRESS, &out);
    }
    if (!self.driver_is_gone && driver_is_ready(POLLIN)) {
        frame_kind kind;
        buffer body = {0};
        bool was_heard = hear_driver(&kind, &body, &(failure){0});
        cursor in = cursor_over(buffer_bytes(&body));
        int number = was_heard ? (int)frame_number(&in) : SIGHUP;
        interrupt_record(&self.supervisor->stop, number);
        atomic_store(&self.supervisor->signal, number);
        buffer_free(&body);
    }
}

static void greet_driver(const comm *ranks)
{
    const char *scratch = machine_default_scratch();
    frame out = {0};
    frame_put_number(&out, comm_size(ranks));
    frame_put_number(&out, comm_node_count(ranks));
    frame_put_text(&out, comm_host_name(ranks));
    frame_put_text(&out, scratch != NULL ? scratch : "");
    tell_driver(FRAME_HELLO, &out);
}

/* Leaves `body` empty when there are no more jobs. A signal that came too late is passed over. */
static void wait_for_request(buffer *body, failure *why)
{
    for (frame_kind kind; hear_driver(&kind, body, why);) {
        if (kind == FRAME_JOB) {
            return;
        }
    }
    buffer_clear(body);
}

/* Each rank makes its own, so that its name cannot be known and taken beforehand. */
static bool make_cache_folder(const request *asked, failure *why)
{
    const char *parent =
        *asked->cache_parent != '\0' ? asked->cache_parent : machine_default_scratch();
    char *folder =
        path_within(parent != NULL ? parent : asked->session_folder, "millrace-cache-XXXXXX", why);
    bool ok = folder != NULL && (parent == NULL || folder_make_private(parent, why)) &&
              (mkdtemp(folder) != NULL || fail_errno(why, "cannot make %s", folder));
    if (!ok) {
        free(folder);
    }
    self.cache_folder = ok ? folder : NULL;
    return ok;
}

static bool prepare(request *asked, failure *why)
{
    if ((chdir(asked->directory) != 0 &&
         !refuse_errno(why, "cannot enter %s, which all nodes must share", asked->directory)) ||
        (self.cache_folder == NULL && !make_cache_folder(asked, why))) {
        return false;
    }
    while (asked->unused_caches.rest.size > 0 && !asked->unused_caches.failed) {
        const char *name = frame_text(&asked->unused_caches);
        char *path = path_within(self.cache_folder, name, why);
        if (path != NULL) {
            file_remove_tree(path, &(failure){0}); /* or else it goes with its parent */
        }
        free(path);
    }
    free(self.session_folder);
    return (self.session_folder = string_copy(asked->session_folder, why)) != NULL;
}

static void run_job(mr_bytes body, comm_handle world, const comm *ranks, outcome *ending)
{
    failure trouble = {0};
    request asked;
    bool is_prepared = request_read(&asked, body, &trouble) && prepare(&asked, &trouble);
    attempts state = {.worker = &self.worker,
                      .cache_folder = self.cache_folder,
                      .node = comm_node_of(ranks, comm_rank(ranks))};
    mr_job *job = request_make_job(&asked, &state);
    if (job != NULL) {
        job->take_progress = take_progress;
        if (!is_prepared) {
            fail_as(&job->error, &trouble);
        }
    }
    rank_status *supervisor = self.supervisor;
    atomic_store(&supervisor->signal, 0);
    atomic_store(&supervisor->stop.signal, 0);
    engine *finished = engine_run(job, world, supervisor, ending);
    if (comm_rank(ranks) == 0) {
        frame out = {0};
        frame_put_number(&out, ending->why.status);
        frame_put_text(&out, ending->why.message);
        frame_put_number(&out, ending->damaged || monitor_is_terminating());
        tell_driver(FRAME_DONE, &out);
    }
    if (!ending->damaged) { /* between jobs nobody would notice a loss, so it ends the launch */
        atomic_store(&supervisor->stage, RANK_STARTING);
        supervisor->staging_dir[0] = '\0';
    }
    engine_free(finished);
    mr_job_free(job);
    counters_free(&ending->totals);
    failure_clear(&ending->why);
}

static void remove_folder(char *path, bool is_unused)
{
    if (path != NULL && is_unused) {
        file_remove_tree(path, &(failure){0});
    }
    free(path);
}

static void serve(void *context, comm_handle world, rank_status *supervisor, outcome *ending)
{
    (void)context;
    self.supervisor = supervisor;
    comm *ranks = comm_open(world, &ending->why);
    ending->damaged = ranks == NULL;
    if (ranks == NULL) {
        return;
    }
    if (front_link_exists()) {
        self.driver.socket = front_link_data_socket();
    }
    if (comm_rank(ranks) == 0) {
        greet_driver(ranks);
    }
    self.worker.ranks_on_node = comm_ranks_on_my_node(ranks);
    interpreter_start(&self.worker, &(failure){0}); /* the first attempt reports a failure */
    for (bool has_job = true; has_job && !ending->damaged;) {
        buffer body = {0};
        if (comm_rank(ranks) == 0) {
            wait_for_request(&body, &ending->why);
        }
        ending->damaged = !comm_idle_broadcast(ranks, &body, monitor_is_terminating, &(failure){0});
        has_job = body.size > 0;
        if (has_job && !ending->damaged) {
            run_job(buffer_bytes(&body), world, ranks, ending);
        }
        buffer_free(&body);
    }
    interpreter_finish(&self.worker);
    remove_folder(self.cache_folder, true);
    remove_folder(self.session_folder, self.driver_is_gone);
    if (ending->damaged) {
        comm_lose_rank(ranks, 0);
    }
    comm_close(ranks);
    front_link_send_outcome(&ending->why);
}

static bool clean_up(void *job)
{
    mr_job_free(job);
    return true;
}

int main(int argc, char **argv)
{
    tool_set_up_process();
    machine_share_heap_if_limited();
    failure why = {0};
    int64_t socket = -1;
    if (argc != 5 || !quantity_parse_int(argv[3], &socket)) {
        refuse(&why, "this program is for Millrace's Python package to start");
        return rank_print_failure(&why);
    }
    if (!front_link_exists()) {
        fcntl((int)socket, F_SETFD, FD_CLOEXEC);
        if (strcmp(argv[4], "alone") == 0) {
            launcher_ignore();
        } else if (strcmp(argv[4], "launched") != 0) {
            return front_serve(argv[4], (int)socket);
        }
    }
    self.driver = (frame_peer){(int)socket, is_terminating, NULL};
    self.worker = (interpreter){.program = argv[1], .package_parent = argv[2]};
    mr_job *defaults = mr_job_new("python");
    if (defaults == NULL) {
        fail_memory(&why);
        return rank_print_failure(&why);
    }
    return rank_main(&(rank_program){.name = "python",
                                     .given = &defaults->options,
                                     .inputs = &defaults->inputs,
                                     .run = serve,
                                     .clean_up = clean_up,
                                     .context = defaults});
}
