/* What the graph jobs share: keys made of a node's name, and stages that group by it. */
#ifndef JOBS_GRAPH_GRAPH_H
#define JOBS_GRAPH_GRAPH_H

#include <millrace/millrace.h>

#include "buffer.h"
#include "graph/layout.h"

/* The state of a graph job begins with this. */
typedef struct graph_state {
    job_buffer key;
    job_buffer kept; /* for what a reduce must remember from one value to the next */
    graph_options options;
    graph_layout layout; /* of the file that map is reading */
} graph_state;

void graph_state_free(void *state);

/* A key is a name behind its size, then anything. In a stage from graph_add_stage, a node's values
 * come together, in the order of what follows the name. */
enum {
    LONG_NAME = 0xff,
    MOST_NAME_HEADER = 1 + sizeof(uint32_t)
};

/* Returns the end of what it wrote. */
static inline char *graph_write_name(char *out, mr_bytes name)
{
    uint32_t size = (uint32_t)name.size;
    *out++ = (char)(size < LONG_NAME ? size : LONG_NAME);
    if (size >= LONG_NAME) {
        memcpy(out, &size, sizeof size);
        out += sizeof size;
    }
    return (char *)memcpy(out, name.data, size) + size;
}

/* Takes the name off the front of `bytes`. */
static inline mr_bytes graph_take_name(mr_bytes *bytes)
{
    const char *start = bytes->data + 1;
    uint32_t size = (uint8_t)bytes->data[0];
    if (size == LONG_NAME) {
        memcpy(&size, start, sizeof size);
        start += sizeof size;
    }
    *bytes = mr_bytes_of(start + size, bytes->size - (size_t)(start + size - bytes->data));
    return mr_bytes_of(start, size);
}

static inline mr_bytes graph_name_in(mr_bytes key)
{
    return graph_take_name(&key);
}

static inline mr_bytes graph_rest_of(mr_bytes key)
{
    graph_take_name(&key);
    return key;
}

static inline void graph_emit(mr_task *task, mr_bytes name, mr_bytes rest, mr_bytes value)
{
    graph_state *buffers = mr_state(task);
    char *key = job_buffer_reserve(task, &buffers->key, MOST_NAME_HEADER + name.size + rest.size);
    if (key != NULL) {
        char *end = (char *)memcpy(graph_write_name(key, name), rest.data, rest.size) + rest.size;
        mr_emit(task, mr_bytes_of(key, (size_t)(end - key)), value);
    }
}

/* A copy that lasts until the next. It is empty if the task has failed for want of memory. */
mr_bytes graph_keep(mr_task *task, mr_bytes bytes);

/* Appends a stage whose reduce gets each node's values together. */
mr_job *graph_add_stage(mr_job *job, const char *name, mr_row_fn *map, mr_reduce_fn *reduce);

#endif
