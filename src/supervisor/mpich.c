#include "supervisor/mpich.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "supervisor/launcher.h"

/* Hydra drops whatever output it has not read by the time of an abort. */
#define FLUSH_SECONDS 0.1

void mpich_configure(void)
{
    setenv("MPIR_CVAR_SUPPRESS_ABORT_MESSAGE", "1", 0); /* Millrace has said why */
}

void mpich_abort_launch(int status)
{
    const char *socket = getenv("MPI_LOCALRANKID") != NULL ? getenv("PMI_FD") : NULL;
    int64_t fd = -1;
    if (socket != NULL && launcher_speaks_mpi() && quantity_parse_int(socket, &fd)) {
        clock_sleep(FLUSH_SECONDS);
        dprintf((int)fd, "cmd=abort exitcode=%d\n", status); /* in the PMI-1 wire protocol */
    }
}
