/* Has the ranks assemble a result that is one file, with a scheduler for each step. */
#ifndef MASTER_ONE_FILE_H
#define MASTER_ONE_FILE_H

#include "master/master.h"
#include "result/assemble/assembly.h"
#include "sched/scheduler.h"
#include "worker/protocol.h"

typedef struct one_file {
    assembly *made; /* NULL if the commit is to write the file */
    assembly_step step;
    scheduler *sched; /* NULL between steps */
    bool is_complete;
    bool lost_a_writer;
    uint32_t attempts;
    struct assembler *ranks;
} one_file;

/* The part of the commit's request that an assembly needs too. */
commit_request one_file_request(master *self, failure *why);

bool one_file_assemble(master *self);
void one_file_take_answer(master *self, uint32_t rank, const message *answer);
void one_file_lose_rank(master *self, uint32_t rank);
void one_file_free(one_file *self);

#endif
