/* Owning a folder without file locks, which NFS and Lustre may lack. The owner keeps a file
 * "lease.GENERATION" fresh there; another takes over once that process is gone or the file stale.
 */
#ifndef BASE_LEASE_H
#define BASE_LEASE_H

#include "base/failure.h"

typedef struct lease lease;

/* The folder must exist. Refuses, naming the holder, while a process that may be alive has
 * refreshed the lease within `stale_seconds`. */
lease *lease_take(const char *folder, double stale_seconds, failure *why);

/* From 1, and larger than that of every earlier owner. Put it in file names, so that an owner who
 * wakes again overwrites nothing. */
uint64_t lease_generation(const lease *held);

/* Fails once another has taken over, or the folder is gone. */
bool lease_refresh(lease *held, failure *why);

/* Lets the next owner in at once. The file stays, to carry the generation. Accepts NULL. */
void lease_release(lease *held);

typedef enum lease_state {
    LEASE_NONE,
    LEASE_HELD, /* or unreadable */
    LEASE_LAPSED
} lease_state;

/* What lease_take would find. It writes nothing. */
lease_state lease_inspect(const char *folder, double stale_seconds);

/* Whether an entry of a folder is a lease's file. */
bool lease_is_file_name(const char *name);

#endif
