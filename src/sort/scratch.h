/* A temporary file that has no name, and so cannot outlive its process. */
#ifndef SORT_SCRATCH_H
#define SORT_SCRATCH_H

#include "base/buffer.h"

typedef struct scratch {
    const char *folder;
    char *label; /* for messages; NULL until the file is open */
    int fd;
    uint64_t size; /* with the bytes that scratch_flush has yet to write */
    buffer unwritten;
} scratch;

/* Nothing is made until the first write. It borrows `folder`. */
static inline scratch scratch_in(const char *folder)
{
    return (scratch){.folder = folder, .fd = -1};
}

bool scratch_open(scratch *file, failure *why);

/* Leaves it empty, and ready for use again. */
void scratch_close(scratch *file);

/* Appended bytes can be read once they are flushed. */
bool scratch_append(scratch *file, const void *data, size_t size, failure *why);
bool scratch_flush(scratch *file, failure *why);

/* Forgets what was appended from `size` on. */
void scratch_rewind(scratch *file, uint64_t size);

bool scratch_write_at(scratch *file, const void *data, size_t size, uint64_t offset, failure *why);
bool scratch_read_at(const scratch *file, void *data, size_t size, uint64_t offset, failure *why);

/* Gives a stretch back to the file system, where that can be done. */
void scratch_discard(const scratch *file, uint64_t offset, uint64_t size);

/* Fails, naming the folder, for data that did not come back as it was written. */
bool scratch_damaged(const char *folder, failure *why);

#endif
