/* A rank's side of the cluster, rank 0's too: it sends heartbeats, watches the coordinator, and
 * follows it through shutdown. All calls are for the thread that talks to MPI. */
#ifndef CLUSTER_MEMBER_H
#define CLUSTER_MEMBER_H

#include "base/counters.h"
#include "cluster/message.h"
#include "comm/mailbox.h"
#include "supervisor/rank_status.h"

/* How the run ended, as every rank learns it. */
typedef struct outcome {
    failure why;
    counters totals;
    bool damaged;          /* MPI cannot be finalised, only aborted */
    bool coordinator_lost; /* or MPI itself: this rank must report the failure and end the launch */
} outcome;

typedef enum member_phase {
    MEMBER_WORKING,
    MEMBER_FINISHING, /* it knows the outcome, and winds down */
    MEMBER_LEAVING,   /* it has said goodbye */
    MEMBER_ENDED
} member_phase;

/* Starts zeroed but for the first five. */
typedef struct member {
    comm *ranks;
    mailbox *mail;
    rank_status *supervisor;
    outcome *ending;
    double timeout;

    member_phase phase;
    bool has_failed;
    atomic_uint signals; /* 256 times their count, plus the latest; any thread may read it */
    /* Seconds in which this process was running, so that suspending a job loses no rank. */
    double now;
    double last_clock;
    double last_received;
    double last_sent;
} member;

double member_heartbeat_interval(const member *self);

/* Advances the clock and the mailbox. Returns whether the next poll should follow at once. */
bool member_poll(member *self);

/* Gives the next message but a heartbeat, having done the cluster's part of handling it. */
bool member_receive(member *self, cluster_message *received, failure *why);

/* Sends a heartbeat if one is due. False if the coordinator has timed out, which ends this member.
 */
bool member_heartbeat(member *self);

/* Frees `wire`. Fails only for want of memory. */
bool member_send(member *self, buffer wire);
void member_report_fatal(member *self, const failure *why);
void member_forward_signal(member *self);

/* After CLUSTER_START: from here on the run survives this rank's death. */
void member_join(member *self, const char *staging_dir);
void member_say_goodbye(member *self);

#endif
