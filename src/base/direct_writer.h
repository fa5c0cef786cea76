/* Writes a file from its start with O_DIRECT, a block at a time on a thread of its own. For data
 * that must be synced anyway, that is faster than the page cache and takes far less CPU. */
#ifndef BASE_DIRECT_WRITER_H
#define BASE_DIRECT_WRITER_H

#include <stdatomic.h>

#include "base/executor.h"
#include "base/region.h"

enum {
    DIRECT_BLOCKS = 4
};

typedef struct direct_block {
    work_item work;
    struct direct_writer *owner;
    uint64_t offset;
} direct_block;

/* Starts zeroed, and keeps its memory from one file to the next. */
typedef struct direct_writer {
    region memory;
    bool is_open;
    int fd;
    const char *path;
    uint64_t start; /* of the block being filled */
    size_t filled;
    executor *thread; /* from the first full block on */
    direct_block blocks[DIRECT_BLOCKS];
    failure write_failure; /* the thread's, until `has_failed` */
    atomic_bool has_failed;
} direct_writer;

/* For an empty file. False unless it is on a local disk: a network file system needs its cache to
 * keep enough writes in flight. It borrows `path`. */
bool direct_writer_open(direct_writer *writer, int fd, const char *path);

/* Whether `offset` is in the block being filled, or in the next. */
bool direct_writer_reaches(const direct_writer *writer, uint64_t offset);
bool direct_writer_write(direct_writer *writer, mr_bytes data, uint64_t offset, failure *why);

/* Writes the rest, and leaves the file open for ordinary I/O. */
bool direct_writer_close(direct_writer *writer, failure *why);
void direct_writer_free(direct_writer *writer);

#endif
