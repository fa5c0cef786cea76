/* An all-to-all exchange in two hops, so that a rank has few peers and its messages are large.
 *
 * The ranks form a grid whose rows are whole nodes. Bytes travel along the sender's row to the
 * receiver's column, and then down that column. This file plans and copies, and calls no MPI. */
#ifndef COMM_TWO_HOP_H
#define COMM_TWO_HOP_H

#include "comm/exchange.h"

typedef struct two_hop two_hop;

typedef enum two_hop_step {
    HOP_COUNTS, /* tells each rank how much it will pass on */
    HOP_ROW,
    HOP_COLUMN,
    HOP_DONE
} two_hop_step;

two_hop *two_hop_new(const comm *ranks, uint32_t row_length, failure *why);
void two_hop_free(two_hop *route);

/* As exchange_abandon. */
void two_hop_abandon(two_hop *route);

/* Gives the two sides of the next step that carries `ends`, once the step before has ended. */
bool two_hop_prepare(two_hop *route, two_hop_step step, const exchange *ends, exchange_side *send,
                     exchange_side *receive, failure *why);

/* After the last step: copies the bytes to where `ends` wants them. */
void two_hop_deliver(two_hop *route, const exchange *ends);

#endif
