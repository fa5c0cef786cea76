/* Two passes over text tables that call no code of the job: one finds where the rows of each split
 * start, and one finds the exact types. A third finds the frames of compressed files. */
#ifndef MASTER_PRESCAN_H
#define MASTER_PRESCAN_H

#include "input/input.h"
#include "master/master.h"

/* Answers count in input order, and are kept only until those before them have come. */
typedef struct current_prescan {
    prescan_kind kind;
    buffer *answers; /* for each split */
    uint32_t next;   /* the first split that has not been counted */
} current_prescan;

/* Replaces the evidence in the list of files, and sets the parser's states. */
bool prescan_run(master *self);

/* Gives the indexer its answers. */
bool prescan_frames(master *self);

bool prescan_take_answer(master *self, uint32_t split, mr_bytes answer);

#endif
