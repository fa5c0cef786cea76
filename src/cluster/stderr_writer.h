/* Writes what the calling thread says, from open to close, on a thread of its own. */
#ifndef CLUSTER_STDERR_WRITER_H
#define CLUSTER_STDERR_WRITER_H

#include "base/buffer.h"
#include "cluster/io_thread.h"

typedef struct stderr_writer {
    io_thread io;
    buffer pending;
    buffer writing; /* the thread's, while it runs */
} stderr_writer;

bool stderr_writer_open(stderr_writer *writer, failure *why);
void stderr_writer_close(stderr_writer *writer);

/* Never waits. Returns whether all is written. */
bool stderr_writer_poll(stderr_writer *writer);

#endif
