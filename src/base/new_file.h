/* A file being written, which is removed unless it is finished. It is private until the commit. */
#ifndef BASE_NEW_FILE_H
#define BASE_NEW_FILE_H

#include "base/failure.h"

enum {
    WRITEBACK_RANGES = 16
};

typedef struct writeback_range {
    char *path;
    uint64_t start;
    uint64_t size;
} writeback_range;

/* The ranges of a writer's files whose writeback started last. Older ones are dropped from
 * the page cache, so that a large result reuses a few pages: fresh ones cost more than all the
 * rest of writing on a virtual machine, and would push the input out. Starts zeroed. */
typedef struct writeback {
    writeback_range ranges[WRITEBACK_RANGES];
    size_t next;
} writeback;

void writeback_free(writeback *recent);

/* Starts zeroed. */
typedef struct new_file {
    char *path; /* NULL unless open */
    int fd;
    writeback *recent;
    uint64_t size;
    uint64_t sent; /* how much of it writeback has started for */
} new_file;

/* With a `recent`, writeback starts as the file grows, so that syncing it later is short.
 * Without, it is a temporary that need never reach the disk. */
bool new_file_create(new_file *file, const char *path, writeback *recent, failure *why);
bool new_file_write_at(new_file *file, const void *data, size_t size, uint64_t offset,
                       failure *why);

/* Opens a finished one again, as a temporary. */
bool new_file_reopen(new_file *file, const char *path, failure *why);

/* Tells it of bytes that were written to `fd` by other means, up to `end`. */
void new_file_grew(new_file *file, uint64_t end);

/* Closes it without syncing. `size` stays valid. */
bool new_file_finish(new_file *file, failure *why);

/* Does nothing unless the file is open. */
void new_file_abandon(new_file *file);

#endif
