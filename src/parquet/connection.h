/* This process's millrace-parquet: starting it, and making requests. */
#ifndef PARQUET_CONNECTION_H
#define PARQUET_CONNECTION_H

#include "parquet/protocol.h"

/* A file as the server knows it. Starts zeroed but for the path. */
typedef struct remote_file {
    const char *path;
    bool is_output;
    uint64_t number;
    buffer message; /* a request, and then its reply */
} remote_file;

/* Returns where the request's arguments go. */
buffer *remote_begin(remote_file *file, request_kind kind);

/* Sends the request, with `fd` unless that is -1. The results last until the next request. */
bool remote_call(remote_file *file, int fd, cursor *results, failure *why);

void remote_close(remote_file *file);

#endif
