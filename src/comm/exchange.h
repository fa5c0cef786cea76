/* One all-to-all exchange of bytes at a time, which can be given up half way.
 *
 * It is MPI_Ialltoallv while every rank lives. After a loss the survivors use plain sends and
 * receives with fresh tags: making them a new communicator is itself a blocking collective, which
 * the next loss would hang. Open MPI 5 over a network uses them from the start. */
#ifndef COMM_EXCHANGE_H
#define COMM_EXCHANGE_H

#include "comm/comm.h"

/* Bytes for, or from, each rank. */
typedef struct exchange_side {
    char *data;
    int *counts;
    int *offsets;
} exchange_side;

typedef struct exchange {
    exchange_side send;
    exchange_side receive;
    struct exchange_requests *requests;
} exchange;

/* With a `row_length` above 1, the bytes travel in two hops: see two_hop.h. */
bool exchange_init(exchange *self, comm *ranks, uint32_t row_length, failure *why);
void exchange_release(exchange *self);

/* Collective over the ranks that are not lost. Set `data`, `counts` and `offsets` first, with
 * nothing for this rank itself. All give the same `wave`, which no abandoned exchange had. */
bool exchange_begin(exchange *self, uint32_t wave, failure *why);
bool exchange_test(exchange *self, bool *done, failure *why);

/* MPI may go on using the arrays and the data of an exchange that is under way: this forgets the
 * arrays without freeing them, and the caller must do the same with the data. */
void exchange_abandon(exchange *self);

#endif
