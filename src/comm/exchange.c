#include "comm/exchange.h"

#include <stdlib.h>

#include "base/array.h"
#include "comm/internal.h"
#include "comm/two_hop.h"

struct exchange_requests {
    comm *ranks;
    bool is_collective;
    two_hop *route; /* or NULL */
    two_hop_step next_step;
    uint32_t wave;
    int count;
    MPI_Request items[];
};

enum {
    ARRAYS = 4
};

/* Where Open MPI 5 learns of a death, as it does over TCP, its collective frees sends that are
 * still under way, and aborts the job when they end. The same sends are safe as MPI_Isend. */
static bool alltoall_survives_rank_loss(void)
{
    const char *transports = getenv("OMPI_MCA_btl");
    return comm_open_mpi_version() < 5 || getenv("OMPI_MCA_mpi_ft_enable") == NULL ||
           (transports != NULL && strcmp(transports, "self,sm") == 0);
}

bool exchange_init(exchange *self, comm *ranks, uint32_t row_length, failure *why)
{
    size_t size = ranks->size;
    int *arrays = array_new(ARRAYS * size, sizeof *arrays, why);
    struct exchange_requests *requests =
        array_new(1, sizeof *requests + 2 * size * sizeof(MPI_Request), why);
    if (arrays == NULL || requests == NULL ||
        (row_length > 1 && (requests->route = two_hop_new(ranks, row_length, why)) == NULL)) {
        free(arrays);
        free(requests);
        return false;
    }
    requests->ranks = ranks;
    requests->is_collective = alltoall_survives_rank_loss();
    *self = (exchange){.send = {.counts = arrays, .offsets = arrays + size},
                       .receive = {.counts = arrays + 2 * size, .offsets = arrays + 3 * size},
                       .requests = requests};
    return true;
}

void exchange_release(exchange *self)
{
    if (self->requests != NULL) {
        two_hop_free(self->requests->route);
    }
    free(self->send.counts);
    free(self->requests);
    *self = (exchange){0};
}

static bool begin_point_to_point(exchange *self, uint32_t wave, failure *why)
{
    struct exchange_requests *requests = self->requests;
    const comm *ranks = requests->ranks;
    int tag = FIRST_EXCHANGE_TAG + (int)(wave % (uint32_t)(ranks->last_tag - FIRST_EXCHANGE_TAG));
    int code = MPI_SUCCESS;
    for (uint32_t step = 1; code == MPI_SUCCESS && step < ranks->size; step++) {
        uint32_t peer = (ranks->rank + step) % ranks->size;
        if (!ranks->lost[peer] && self->receive.counts[peer] > 0) {
            code = MPI_Irecv(self->receive.data + self->receive.offsets[peer],
                             self->receive.counts[peer], MPI_BYTE, (int)peer, tag, ranks->mpi,
                             &requests->items[requests->count]);
            requests->count += code == MPI_SUCCESS;
        }
        if (code == MPI_SUCCESS && !ranks->lost[peer] && self->send.counts[peer] > 0) {
            code =
                MPI_Isend(self->send.data + self->send.offsets[peer], self->send.counts[peer],
                          MPI_BYTE, (int)peer, tag, ranks->mpi, &requests->items[requests->count]);
            requests->count += code == MPI_SUCCESS;
        }
    }
    return mpi_check(code, "exchange partitions", why);
}

static bool begin_transfer(exchange *self, uint32_t wave, failure *why)
{
    struct exchange_requests *requests = self->requests;
    const comm *ranks = requests->ranks;
    requests->count = 0;
    if (ranks->size == 1 || ranks->any_lost || !requests->is_collective) {
        return ranks->size == 1 || begin_point_to_point(self, wave, why);
    }
    requests->count = 1;
    return mpi_check(MPI_Ialltoallv(self->send.data, self->send.counts, self->send.offsets,
                                    MPI_BYTE, self->receive.data, self->receive.counts,
                                    self->receive.offsets, MPI_BYTE, ranks->collective,
                                    requests->items),
                     "exchange partitions", why);
}

static bool begin_next_hop(exchange *self, failure *why)
{
    struct exchange_requests *requests = self->requests;
    exchange hop = {.requests = requests};
    return two_hop_prepare(requests->route, requests->next_step++, self, &hop.send, &hop.receive,
                           why) &&
           begin_transfer(&hop, requests->wave, why);
}

bool exchange_begin(exchange *self, uint32_t wave, failure *why)
{
    self->requests->wave = wave;
    self->requests->next_step = HOP_COUNTS;
    return self->requests->route != NULL ? begin_next_hop(self, why)
                                         : begin_transfer(self, wave, why);
}

bool exchange_test(exchange *self, bool *done, failure *why)
{
    enum {
        TESTS = 4 /* each lets MPI take one step */
    };
    struct exchange_requests *requests = self->requests;
    int finished = requests->count == 0;
    int code = MPI_SUCCESS;
    for (int i = 0; i < TESTS && code == MPI_SUCCESS && !finished; i++) {
        code = MPI_Testall(requests->count, requests->items, &finished, MPI_STATUSES_IGNORE);
    }
    *done = code == MPI_SUCCESS && finished;
    if (*done && requests->route != NULL && requests->next_step != HOP_DONE) {
        *done = false;
        return begin_next_hop(self, why);
    }
    if (*done && requests->route != NULL) {
        two_hop_deliver(requests->route, self);
    }
    return mpi_check(code, "exchange partitions", why);
}

void exchange_abandon(exchange *self)
{
    if (self->requests != NULL) {
        two_hop_abandon(self->requests->route);
    }
    free(self->requests);
    *self = (exchange){0};
}
