/* Counts its lines, and does what they say, so that a test can script the course of a run:
 *
 *   sleep MILLISECONDS    wait FILE (until it exists)    count NAME    fail MESSAGE    die
 *   once ORDER            only the first attempt in the whole run to meet such a line obeys
 *   rank N ORDER          only that rank obeys
 *
 * With OBEY_NOTHING set it only counts. */
#include <millrace/millrace.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

static bool take(char **order, const char *word)
{
    bool found = strncmp(*order, word, strlen(word)) == 0;
    *order += found ? strlen(word) : 0;
    return found;
}

static void wait_for(const mr_task *task, const char *path, double seconds)
{
    double deadline = clock_now() + seconds;
    while (clock_now() < deadline && access(path, F_OK) != 0 && !mr_should_stop(task)) {
        clock_sleep(0.002);
    }
}

static bool is_for_me(char **order)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    if (take(order, "rank ")) {
        return strtol(*order, order, 10) == strtol(rank != NULL ? rank : "0", NULL, 10) &&
               take(order, " ");
    }
    return !take(order, "once ") || mkdir("obeyed-once", 0777) == 0;
}

static void map(mr_task *task, mr_bytes line)
{
    char text[1024];
    snprintf(text, sizeof text, "%.*s", (int)line.size, line.data);
    mr_emit_int(task, line, 1);
    char *order = text;
    if (getenv("OBEY_NOTHING") != NULL || !is_for_me(&order)) {
        return;
    }
    if (take(&order, "sleep ")) {
        wait_for(task, "", strtod(order, NULL) / 1000);
    } else if (take(&order, "wait ")) {
        wait_for(task, order, 600);
    } else if (take(&order, "count ")) {
        mr_count(task, order, 1);
    } else if (take(&order, "fail ")) {
        mr_fail(task, "%s", order);
    } else if (take(&order, "die")) {
        raise(SIGKILL);
    }
}

int main(int argc, char **argv)
{
    mr_job *job = mr_job_new("obey");
    mr_job_set_map(job, map);
    mr_job_set_aggregate(job, MR_SUM);
    return mr_main(job, argc, argv);
}
