/* Starting ranks, watching them, and starting them again on the nodes that remain. It knows nothing
 * of what they run. */
#ifndef FRONT_LAUNCH_H
#define FRONT_LAUNCH_H

#include <sys/types.h>

#include "base/interrupt.h"
#include "front/launch_plan.h"
#include "front/relay.h"
#include "supervisor/channel.h"

/* What is known of the latest launch. */
typedef struct launch_report {
    bool has_connected;
    bool holds_checkpoint;
    bool is_committing;
    bool has_outcome;
    failure outcome;
    failure death; /* why it ended without an outcome, or is being ended */
    char staging_dir[FAILURE_MESSAGE_SIZE];
} launch_report;

typedef struct launch {
    /* The caller sets these after launch_open. */
    const char *folder; /* see front_link.h; without one, the ranks share our standard output */
    int folder_in_use;  /* see front_dir.h; or -1 */
    double timeout;     /* as --worker-timeout */
    bool expects_heartbeats;
    bool needs_all_nodes; /* their own disks hold the input */

    /* The caller may read these. */
    launch_plan plan;
    uint32_t wanted_ranks;
    uint32_t ranks;
    unsigned launches;
    launch_report report;
    int sockets[CHANNEL_KINDS]; /* -1 until rank 0 has connected */

    unsigned most_relaunches;
    unsigned failed_starts;
    const interrupt *stop;
    pid_t reaper; /* 0 while nothing runs */
    relay errors;
    channel_listener listener;
    progress_line line;
    double began;
    double silence; /* since rank 0 was last heard of */
} launch;

/* `ranks` is a number or "all". Close it even after a failure. */
bool launch_open(launch *self, const char *ranks, failure *why);

/* Runs this program, with its own arguments, as the ranks. After a launch has died, it says so and
 * starts another; or fails with the cause, if there have been too many. */
bool launch_start(launch *self, const interrupt *stop, failure *why);

/* Waits briefly for news, and passes on the ranks' messages and progress. False once the launch is
 * over and its processes are gone. */
bool launch_poll(launch *self);

/* Sends a signal to rank 0. False if that is not connected. */
bool launch_signal(launch *self, int number);

/* Ends the launch, and waits for that. */
void launch_stop(launch *self);
void launch_close(launch *self);

#endif
