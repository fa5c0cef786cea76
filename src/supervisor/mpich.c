#include "supervisor/mpich.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/quantity.h"
#include "supervisor/launcher.h"

/* Hydra drops whatever output it has not read by the time of an abort. */
#define FLUSH_SECONDS 0.1
#define ANSWER_MILLISECONDS 5000

void mpich_configure(void)
{
    setenv("MPIR_CVAR_SUPPRESS_ABORT_MESSAGE", "1", 0); /* Millrace has said why */
}

/* The socket on which Hydra takes commands in the PMI-1 wire protocol, or -1. */
static int hydra_socket(void)
{
    const char *text = getenv("MPI_LOCALRANKID") != NULL ? getenv("PMI_FD") : NULL;
    int64_t fd = -1;
    return text != NULL && launcher_speaks_mpi() && quantity_parse_int(text, &fd) ? (int)fd : -1;
}

void mpich_abort_launch(int status)
{
    int fd = hydra_socket();
    if (fd >= 0) {
        clock_sleep(FLUSH_SECONDS);
        dprintf(fd, "cmd=abort exitcode=%d\n", status);
    }
}

void mpich_detach(void)
{
    int fd = hydra_socket();
    char answer[256];
    if (fd >= 0 && dprintf(fd, "cmd=finalize\n") > 0 &&
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, ANSWER_MILLISECONDS) == 1) {
        recv(fd, answer, sizeof answer, 0);
    }
}
