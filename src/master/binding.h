/* Binding the job to its input on every rank. Text tables are first read under a guess; if that is
 * refuted, prescan.c finds the truth, and the job is bound again and starts over. */
#ifndef MASTER_BINDING_H
#define MASTER_BINDING_H

#include "master/master.h"
#include "worker/protocol.h"

typedef struct bind_answer {
    bool has_come;
    uint64_t digest;
} bind_answer;

typedef struct job_binding {
    bool is_guess;
    bool is_on_trial; /* a guess under which some split has not yet been mapped */
    bool is_refuted;
    bool cancels_broadcast; /* that is the refutation, rather than the guess */
    bool forbids_broadcast;
    bool starts_over;     /* from the refutation until the first stage runs again */
    buffer parser_states; /* a byte for each split, unless it is a guess */
    uint64_t digest;

    /* While ranks bind. */
    bind_answer *answers;
    failure refusal; /* of the lowest rank */
    uint32_t refusing_rank;
    bool refusal_is_final;
} job_binding;

/* After planning. */
bool binding_begin(master *self);
void binding_take_answer(master *self, uint32_t rank, const message *answer);

/* For a task that has failed for good. Returns whether the binding is blamed instead. */
bool binding_refute(master *self, const char *cause);

/* Once every split is mapped. */
void binding_confirm(master *self);

/* After a pass that refuted the binding. */
bool binding_start_over(master *self);

void binding_free(job_binding *binding);

#endif
