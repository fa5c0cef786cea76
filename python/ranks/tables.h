/* Batches of rows to and from a worker. _rows.py is the other side. */
#ifndef PYTHON_RANKS_TABLES_H
#define PYTHON_RANKS_TABLES_H

#include <millrace/tables.h>

#include "frame.h"

/* The engine's batches suit the CPU's cache, and are joined into one that repays a call of Python.
 * It starts zeroed. */
typedef struct joined_batch {
    mr_schema *schema;
    struct joined_column *columns;
    size_t rows;
    size_t bytes;
} joined_batch;

bool joined_batch_add(joined_batch *self, const mr_batch *batch, failure *why);

/* Clear it only once the frame is sent. */
void joined_batch_put(const joined_batch *self, frame *out);
void joined_batch_clear(joined_batch *self);
void joined_batch_free(joined_batch *self);

/* Emits the rows of a worker's frame. */
void tables_emit(mr_task *task, const mr_schema *schema, cursor *in);

#endif
