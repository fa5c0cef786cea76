/* Telling the user which task a job waits for, when that takes far longer than the others did. */
#ifndef MASTER_STRAGGLERS_H
#define MASTER_STRAGGLERS_H

#include "master/master.h"

typedef struct straggler_watch {
    double last_check;
    double last_report;
    bool named_idle_ranks;
} straggler_watch;

void stragglers_report(master *self);

#endif
