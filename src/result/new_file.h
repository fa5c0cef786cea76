/* A file being written, which is removed unless it is finished. */
#ifndef RESULT_NEW_FILE_H
#define RESULT_NEW_FILE_H

#include "base/failure.h"

/* Starts zeroed. */
typedef struct new_file {
    char *path; /* NULL unless open */
    int fd;
    bool lasting;
    uint64_t size;
    uint64_t sent; /* how much is already on its way to the disk */
} new_file;

/* A `lasting` file starts for the disk as it grows, so that syncing it later is short. */
bool new_file_create(new_file *file, const char *path, bool lasting, failure *why);
bool new_file_write_at(new_file *file, const void *data, size_t size, uint64_t offset,
                       failure *why);

/* Closes it without syncing. `size` stays valid. */
bool new_file_finish(new_file *file, failure *why);

/* Does nothing unless the file is open. */
void new_file_abandon(new_file *file);

#endif
