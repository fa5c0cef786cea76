/* A file of a fixed size that several processes fill at once, perhaps from several nodes.
 *
 * A node's cache may write back a whole page, so no page has two writers: each puts its share of a
 * page in a log of its own, and one process applies all the logs afterwards. The logs also carry
 * what that process needs for checksums of data that no single writer has seen. */
#ifndef BASE_SHARED_FILE_H
#define BASE_SHARED_FILE_H

#include "base/buffer.h"
#include "base/checksum_piece.h"
#include "base/new_file.h"
#include "base/string_list.h"

/* Starts zeroed. */
typedef struct shared_file {
    const char *path; /* borrowed; NULL unless open */
    int fd;
    writeback recent;
    new_file log;
    buffer unlogged;
    failure log_failure;
} shared_file;

/* The file must exist. Close it after a failure too. */
bool shared_file_open(shared_file *file, const char *path, const char *log_path, failure *why);

/* Syncs it, unless `why` is set already. */
bool shared_file_close(shared_file *file, failure *why);

/* Makes `sum` a piece of the checksum with this number, from byte `position` of its input on. */
bool shared_file_divert(shared_file *file, checksum *sum, uint64_t number, uint64_t position,
                        failure *why);

/* A range of the file that one writer fills from the front. Starts zeroed. */
typedef struct file_extent {
    shared_file *file;
    new_file out;
    uint64_t position;
    uint64_t end;
    size_t block; /* writes are aligned to this */
    buffer held;  /* the bytes before `position` that are not yet written */
} file_extent;

/* `block` is a power of two. An extent may be moved to another range once it is flushed. */
void extent_place(file_extent *extent, shared_file *file, uint64_t start, uint64_t size,
                  size_t block);
bool extent_append(file_extent *extent, const void *data, size_t size, failure *why);
bool extent_flush(file_extent *extent, failure *why);

/* Once all writers have closed it: applies their logs, which are in the order of the checksums'
 * input, syncs the file, and appends `sum_count` checksums as uint64_t. */
bool shared_file_complete(const char *path, const string_list *logs, size_t sum_count, buffer *sums,
                          failure *why);

#endif
