/* How this process was started, and its line to the launcher. */
#ifndef SUPERVISOR_LAUNCHER_H
#define SUPERVISOR_LAUNCHER_H

#include "base/failure.h"

/* Whether a launcher that MPI can talk to started it. Without one, MPI is never started. */
bool launcher_speaks_mpi(void);

/* False for all but one of the copies that a launcher started. */
bool launcher_is_first_copy(void);

/* Whether a launcher started other copies beside it. */
bool launcher_has_other_copies(void);

/* From here on this process is taken to have no launcher. */
void launcher_disregard(void);

typedef enum socket_peer {
    PEER_NONE, /* it is no connection over IP */
    PEER_LAUNCHER,
    PEER_OTHER
} socket_peer;

socket_peer launcher_tell_peer(int fd);

/* Once MPI has started. PMIx ends with several small writes, which TCP would hold back for 40 ms.
 */
void launcher_send_without_delay(void);

/* Refuses copies that were started together, but of which MPI joins only `ranks`. */
bool launcher_check_connected(uint32_t ranks, failure *why);

#endif
