/* The checkpoint that a long job keeps unasked, in the front process's folder, for a relaunch to
 * resume from. It begins in the middle of a pass, so a short job pays nothing. The job never needs
 * it: parts and rows go where they always do and are only linked there, and no failure to save ends
 * the job. */
#ifndef MASTER_AUTOSAVE_H
#define MASTER_AUTOSAVE_H

#include "checkpoint/checkpoint.h"
#include "master/master.h"

typedef struct job_autosave {
    char *folder;        /* NULL if the job keeps none */
    checkpoint *held;    /* NULL until there is something to save or to load */
    work_shape shape;    /* of the first stage */
    uint64_t code_stamp; /* of the files that the job depends on, as it began */
    bool has_plan;
    bool has_failed;
    char *snapshot_folder;
    double next_snapshot;
} job_autosave;

/* Blocking. Takes up what an earlier launch of the same job has saved. */
void autosave_load_plan(master *self);

/* Before each pass that has output. */
bool autosave_prepare_pass(master *self);

/* Once the ranks know of the pass, and then whenever it has polled. */
void autosave_announce(master *self);
void autosave_poll(master *self);

/* Blocking. The chain's rows must all be files. */
void autosave_snapshot(master *self);
void autosave_close(job_autosave *saving);

#endif
