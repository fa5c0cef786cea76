/* Settings and workarounds for MPICH and its launcher, Hydra. They do no harm to another MPI. */
#ifndef SUPERVISOR_MPICH_H
#define SUPERVISOR_MPICH_H

/* Before MPI starts. */
void mpich_configure(void);

/* In the supervisor of a rank that never left MPI: has Hydra end all ranks and exit with `status`.
 * Left to itself, it waits for ever for a rank that died before MPI_Init, and answers a later death
 * with a banner on standard output and a status of its own. */
void mpich_abort_launch(int status);

/* In the supervisor of a rank that left MPI but ran no exit handlers. MPICH 5 detaches from Hydra
 * in one of those, and without that Hydra kills the other ranks and exits with 9. */
void mpich_detach(void);

#endif
