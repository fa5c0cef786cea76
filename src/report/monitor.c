#include "report/monitor.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"

struct monitor {
    const mr_job *job;
    const settings *chosen;
    const journal *log;
};

monitor *monitor_new(const mr_job *job, const settings *chosen, const journal *log, failure *why)
{
    monitor *watcher = array_new(1, sizeof *watcher, why);
    if (watcher != NULL) {
        *watcher = (monitor){job, chosen, log};
    }
    return watcher;
}

void monitor_free(monitor *watcher)
{
    free(watcher);
}

static bool check_writable(const char *option_name, const char *path, failure *why)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        return refuse(why, "--%s %s is a folder", option_name, path);
    }
    char *parent = path_parent(path, why);
    bool ok = parent != NULL && (access(parent, W_OK | X_OK) == 0 ||
                                 refuse_errno(why, "--%s: cannot write %s", option_name, path));
    free(parent);
    return ok;
}

bool monitor_open_files(monitor *watcher, failure *why)
{
    const settings *chosen = watcher->chosen;
    return chosen->stats == NULL || check_writable("stats", chosen->stats, why);
}

void monitor_update(monitor *watcher)
{
    (void)watcher;
}

void monitor_finish(monitor *watcher, bool committed, const failure *ending)
{
    const settings *chosen = watcher->chosen;
    failure trouble = {0};
    if (chosen->stats != NULL && journal_sum_stages(watcher->log).partitions > 0 &&
        !journal_save_stats(watcher->log, ending, chosen->stats, &trouble)) {
        say("warning: %s", trouble.message);
    }
    if (committed && !chosen->quiet && chosen->output.kind != OUTPUT_PRINTED) {
        journal_say_summary(watcher->log, chosen->output.path);
    }
}
