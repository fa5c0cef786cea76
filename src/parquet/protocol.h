/* The messages between a process and its millrace-parquet. A request is a request_kind, the number
 * that the client gave the file, and arguments. A reply is a status, then results or a message. */
#ifndef PARQUET_PROTOCOL_H
#define PARQUET_PROTOCOL_H

#include <millrace/batch.h>

#include "base/buffer.h"

typedef enum request_kind {
    REQUEST_DESCRIBE,    /* a descriptor -> rows, bytes, and the columns */
    REQUEST_OPEN_READER, /* a descriptor, memory, schema, start, end */
    REQUEST_READ,        /* -> the first row's number, and a batch */
    REQUEST_OPEN_WRITER, /* a descriptor, memory, schema */
    REQUEST_WRITE,       /* a batch */
    REQUEST_FINISH,
    REQUEST_CLOSE
} request_kind;

/* These are false, with errno set, if the other side has gone. A descriptor of -1 is none. */
bool protocol_send(int socket, mr_bytes message, int fd);
bool protocol_receive(int socket, buffer *message, int *fd);

void protocol_put_field(buffer *out, const mr_field *field);
mr_field protocol_get_field(cursor *in);

/* The buffers are aligned within the message, so `columns` point into it. Returns the rows. */
void protocol_put_batch(buffer *out, const mr_batch *batch);
size_t protocol_get_batch(cursor *in, size_t count, mr_column *columns);

#endif
