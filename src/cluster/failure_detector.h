/* Finding lost ranks, on rank 0. A supervisor leaves a note when its rank dies; silence covers all
 * other ways. */
#ifndef CLUSTER_FAILURE_DETECTOR_H
#define CLUSTER_FAILURE_DETECTOR_H

#include "comm/mailbox.h"
#include "supervisor/rank_status.h"

#define ROLL_CALL_SECONDS 0.1
/* How long the end of a job waits for a supervisor that is taking its leave. */
#define DEPARTURE_SECONDS 3.0

typedef struct roll_call {
    const mailbox *mail;
    uint32_t size;
    double timeout;
    /* Also called for ranks that were found before. The cause reads on from "it". */
    void (*lose)(void *context, uint32_t rank, const char *cause);
    void *context;
} roll_call;

void roll_read_notes(const roll_call *call, const char *lost_folder);
void roll_judge_silence(const roll_call *call, uint32_t rank, double silence);

/* Whether the launcher no longer waits for this lost rank. */
bool roll_has_departed(const char *lost_folder, uint32_t rank);

#endif
