/* Picks, reorders and renames the columns of batches without copying them; and picks their rows. */
#ifndef JOBS_TABLE_PROJECTION_H
#define JOBS_TABLE_PROJECTION_H

#include "buffer.h"

#include <millrace/millrace.h>

/* The source of a column that the caller puts in `columns` itself. */
#define NO_SOURCE SIZE_MAX

#define MICROSECONDS_PER_DAY INT64_C(86400000000)

/* Starts zeroed. It borrows the fields' names. */
typedef struct projection {
    mr_schema schema;
    size_t *sources;
    mr_column *columns;
    mr_batch batch;
} projection;

void projection_free(projection *view);

/* These fail the job without memory. All keys are added first. */
void projection_add(mr_job *job, projection *view, mr_field field, size_t source);
void projection_add_key(mr_job *job, projection *view, mr_field field, size_t source,
                        bool descending);

/* The result lasts as long as `batch`, and until the next call. */
const mr_batch *projection_apply(projection *view, const mr_batch *batch);

/* Room for `count` row numbers; or fails the task and returns NULL. */
static inline uint32_t *reserve_rows(mr_task *task, job_buffer *space, size_t count)
{
    return (uint32_t *)(void *)job_buffer_reserve(task, space, count * sizeof(uint32_t));
}

/* Appends these rows to a builder of the same columns. */
void append_rows(mr_builder *builder, const mr_batch *batch, const uint32_t *rows, size_t count);

/* Emits these rows, which are in rising order, by way of an empty builder of the same columns. */
void emit_rows(mr_task *task, mr_builder *builder, const mr_batch *batch, const uint32_t *rows,
               size_t count);

/* About how much memory the rows take. */
size_t batch_bytes(const mr_batch *batch);

/* No row takes more than this. */
size_t batch_most_row_bytes(const mr_batch *batch);

/* The memory that each value takes, but for the bytes of a text. */
size_t field_bytes(const mr_field *field);

/* What the column holds, for a message: "numbers". */
const char *describe_type(const mr_field *field);

static inline bool job_has_failed(const mr_job *job)
{
    return *mr_job_error(job) != '\0';
}

#endif
