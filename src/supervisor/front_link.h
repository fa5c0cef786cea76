/* A rank's side of the front process, which started it under --ranks. Without a front process all
 * these do nothing. */
#ifndef SUPERVISOR_FRONT_LINK_H
#define SUPERVISOR_FRONT_LINK_H

#include "supervisor/channel.h"

/* "HOST PORT SECRET RANKS RELAUNCHES FOLDER". The folder is private, and every node can reach it.
 */
#define FRONT_VARIABLE "MILLRACE_FRONT"

/* In the folder. The first number in a name is that of the launch, from 0. */
#define FRONT_STDOUT_NAME "stdout.%u.%u" /* of each rank */
#define FRONT_DEATH_NAME "death.%u"      /* how a rank died that the launch could not do without */
#define FRONT_ERROR_NAME "error.%u"      /* a failure that another launch would only repeat */
#define FRONT_CHECKPOINT_NAME "checkpoint"

/* On one node, MPI starts sooner if hwloc does not look for devices, and if UCX does not patch
 * mmap, which takes it 0.4 s. The ranks take these out of their environment again, since the job's
 * commands may want a GPU or a network. The first tells them that the front process set all. */
#define FRONT_HWLOC_PLUGINS "/nonexistent/millrace"
static const struct {
    const char *name;
    const char *value;
} FRONT_QUICK_START[] = {{"HWLOC_PLUGINS_PATH", FRONT_HWLOC_PLUGINS},
                         {"HWLOC_COMPONENTS", "-linuxio,-x86"},
                         {"UCX_MEM_EVENTS", "no"}};

#define CRASH_ADVICE                                                                               \
    "; with --isolate a job survives that, and --skip-bad-records leaves out the records that "    \
    "cause it"

/* Whether a front process started this one. The first call takes the variable out of the
 * environment, so that a command that the job runs is not taken for a rank. */
bool front_link_exists(void);

/* NULL without a front process, or if that has no folder. */
const char *front_link_folder(void);
unsigned front_link_relaunches(void);

/* Once MPI has started, with its size. Rank 0 connects. From then on, it gets the front process's
 * signals as its own, and SIGTERM if that dies. Standard output goes to the folder, for the front
 * process to print in the end. */
bool front_link_open(uint32_t ranks, failure *why);

/* On rank 0: a connected socket for the program's own use. Otherwise -1. */
int front_link_data_socket(void);

/* These return false unless this is rank 0 and it is connected. Progress never blocks. */
bool front_link_send(channel_message_kind kind, int number, const char *text);
bool front_link_send_progress(const char *text);

/* If the job now fails, that is none of its own doing, and another launch may succeed. */
void front_link_allow_relaunch(void);
void front_link_record_signal(int number);

/* Tells the front process how the job has ended, once all that it printed is safe in the folder. */
void front_link_send_outcome(const failure *ending);

/* While it is on, a crash of the main thread counts as the job's, and not as MPI's. */
void front_link_blame_job(bool on);

/* In the supervisor, once its rank has died of `cause`. The launch ends if that `is_fatal`. */
void front_link_report_death(const char *cause, bool is_fatal);

#endif
