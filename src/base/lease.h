/* Owning a folder without file locks, which NFS and Lustre may lack. The owner keeps a file
 * "lease.GENERATION" fresh there; another takes over once that process is gone, or once it has
 * watched the file stay unchanged. Nodes' clocks need not agree. */
#ifndef BASE_LEASE_H
#define BASE_LEASE_H

#include "base/failure.h"

typedef struct lease lease;

/* The folder must exist. Where the holder may be alive, it waits: it refuses, naming the holder, as
 * soon as that refreshes the lease, and takes over after `stale_seconds` without a refresh. */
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

/* For clearing up after others; it writes nothing. The lease of a holder that may be alive has
 * lapsed if it looks `stale_seconds` old and also stays unchanged while this call watches it. */
lease_state lease_inspect(const char *folder, double stale_seconds);

/* Whether an entry of a folder is a lease's file. */
bool lease_is_file_name(const char *name);

#endif
