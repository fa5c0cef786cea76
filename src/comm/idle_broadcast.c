#include "comm/idle_broadcast.h"

#include <math.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "base/region.h"
#include "comm/internal.h"

#define PIECE_SIZE MIB
#define LEAST_POLL_SECONDS 2e-5
#define MOST_POLL_SECONDS 0.02

static bool broadcast(comm *ranks, char *data, size_t size, bool (*gives_up)(void), failure *why)
{
    MPI_Request request;
    double start = clock_now();
    int is_done = 0;
    bool ok = mpi_check(MPI_Ibcast(data, (int)size, MPI_BYTE, 0, ranks->collective, &request),
                        "broadcast a job", why);
    /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it knows no MPI_Test */
    while (ok &&
           mpi_check(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), "wait for a job", why) &&
           !is_done && (!gives_up() || fail(why, "stopped while waiting for a job"))) {
        clock_sleep(fmin(LEAST_POLL_SECONDS + (clock_now() - start) / 16, MOST_POLL_SECONDS));
    }
    return is_done; /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
}

bool comm_idle_broadcast(comm *ranks, buffer *message, bool (*gives_up)(void), failure *why)
{
    region piece = {0};
    uint64_t size = message->size;
    if (ranks->size == 1 || !region_ensure(&piece, PIECE_SIZE, why)) {
        return ranks->size == 1;
    }
    memcpy(piece.data, &size, sizeof size);
    bool ok = broadcast(ranks, piece.data, sizeof size, gives_up, why);
    memcpy(&size, piece.data, sizeof size);
    for (uint64_t at = 0; ok && at < size; at += PIECE_SIZE) {
        size_t length = min_u64(size - at, PIECE_SIZE);
        if (ranks->rank == 0) {
            memcpy(piece.data, message->data + at, length);
        }
        ok = broadcast(ranks, piece.data, length, gives_up, why);
        if (ranks->rank != 0) {
            buffer_append(message, piece.data, length);
        }
    }
    (ok ? region_free : region_abandon)(&piece);
    return ok && buffer_check(message, why);
}
