/* A file being written, which is removed unless it is finished. It is private until the commit. */
#ifndef HDF5_NEW_FILE_H
#define HDF5_NEW_FILE_H

#include "base/failure.h"

enum {
    TRAIL_LENGTH = 16
};

typedef struct stretch {
    char *path;
    uint64_t start;
    uint64_t size;
} stretch;

/* The stretches of a writer's files that last started for the disk. Older ones are dropped from
 * the page cache, so that a large result reuses a few pages: fresh ones cost more than all the
 * rest of writing on a virtual machine, and would push the input out. Starts zeroed. */
typedef struct disk_trail {
    stretch stretches[TRAIL_LENGTH];
    size_t next;
} disk_trail;

void disk_trail_free(disk_trail *trail);

/* Starts zeroed. */
typedef struct new_file {
    char *path; /* NULL unless open */
    int fd;
    disk_trail *trail;
    uint64_t size;
    uint64_t sent; /* how much is already on its way to the disk */
} new_file;

/* With a `trail`, the file starts for the disk as it grows, so that syncing it later is short.
 * Without, it is a temporary that need never get there. */
bool new_file_create(new_file *file, const char *path, disk_trail *trail, failure *why);
bool new_file_write_at(new_file *file, const void *data, size_t size, uint64_t offset,
                       failure *why);

/* Closes it without syncing. `size` stays valid. */
bool new_file_finish(new_file *file, failure *why);

/* Does nothing unless the file is open. */
void new_file_abandon(new_file *file);

#endif
