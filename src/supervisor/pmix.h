/* PMIx is how a rank talks to its launcher. Not every MPI has it, so it is loaded on demand. */
#ifndef SUPERVISOR_PMIX_H
#define SUPERVISOR_PMIX_H

#include <stdbool.h>

/* Before MPI or PMIx starts. Makes hwloc use its own XML parser, since it may have been built for
 * another libxml2 than this program has loaded. */
void pmix_configure_hwloc(void);

typedef enum socket_peer {
    PEER_NONE, /* it is no connection over IP */
    PEER_LAUNCHER,
    PEER_OTHER
} socket_peer;

socket_peer pmix_identify_peer(int fd);

/* Once MPI has started. PMIx ends with small writes, which TCP would hold back for 40 ms. */
void pmix_set_nodelay(void);

/* Calls PMIx_Finalize in place of MPI_Finalize, which needs every rank, so that this rank's exit
 * does not end the job. No MPI call may follow. False where there is no PMIx. */
bool pmix_detach(void);

/* The same, by the supervisor of a rank that has died. */
bool pmix_detach_dead_rank(void);

#endif
