#include "table/projection.h"

#include <stdlib.h>

void projection_free(projection *view)
{
    free((void *)view->schema.fields);
    free(view->sources);
    free(view->columns);
    *view = (projection){0};
}

void projection_add(mr_job *job, projection *view, mr_field field, size_t source)
{
    size_t count = view->schema.count + 1;
    mr_field *fields = realloc((void *)view->schema.fields, count * sizeof *fields);
    size_t *sources = realloc(view->sources, count * sizeof *sources);
    mr_column *columns = realloc(view->columns, count * sizeof *columns);
    view->schema.fields = fields != NULL ? fields : view->schema.fields;
    view->sources = sources != NULL ? sources : view->sources;
    view->columns = columns != NULL ? columns : view->columns;
    if (fields == NULL || sources == NULL || columns == NULL) {
        mr_job_fail(job, "out of memory");
        return;
    }
    fields[count - 1] = field;
    sources[count - 1] = source;
    view->schema.count = count;
}

void projection_add_key(mr_job *job, projection *view, mr_field field, size_t source,
                        bool descending)
{
    field.nullable = true;
    field.descending = descending;
    projection_add(job, view, field, source);
    view->schema.key_count = view->schema.count;
}

const mr_batch *projection_apply(projection *view, const mr_batch *batch)
{
    for (size_t i = 0; i < view->schema.count; i++) {
        if (view->sources[i] != NO_SOURCE) {
            view->columns[i] = batch->columns[view->sources[i]];
        }
    }
    view->batch = (mr_batch){&view->schema, view->columns, batch->rows};
    return &view->batch;
}

void append_rows(mr_builder *builder, const mr_batch *batch, const uint32_t *rows, size_t count)
{
    for (size_t i = 0; i < batch->schema->count; i++) {
        mr_builder_gather(builder, i, &batch->columns[i], rows, count);
    }
}

void emit_rows(mr_task *task, mr_builder *builder, const mr_batch *batch, const uint32_t *rows,
               size_t count)
{
    if (count == batch->rows) {
        mr_emit_batch(task, batch);
    } else if (count > 0) {
        append_rows(builder, batch, rows, count);
        mr_emit_batch(task, mr_builder_take(builder));
    }
}

static bool is_text(const mr_field *field)
{
    return field->type == MR_TEXT || field->type == MR_BYTES;
}

const char *describe_type(const mr_field *field)
{
    switch (field->length > 0 ? MR_NONE : field->type) {
    case MR_NONE:
        return "vectors";
    case MR_INT64:
    case MR_DOUBLE:
        return "numbers";
    case MR_TEXT:
        return "text";
    case MR_BOOL:
        return "booleans";
    case MR_DATE:
        return "dates";
    case MR_TIMESTAMP:
        return "timestamps";
    default:
        return "bytes";
    }
}

size_t field_bytes(const mr_field *field)
{
    if (field->type > 0) {
        return (size_t)field->type;
    }
    return is_text(field) ? sizeof(int32_t)
                          : sizeof(int64_t) * (field->length > 0 ? field->length : 1);
}

size_t batch_bytes(const mr_batch *batch)
{
    size_t bytes = 0;
    for (size_t i = 0; i < batch->schema->count; i++) {
        const int32_t *offsets = batch->columns[i].offsets;
        bytes += batch->rows * field_bytes(&batch->schema->fields[i]);
        if (is_text(&batch->schema->fields[i])) {
            bytes += (size_t)(offsets[batch->rows] - offsets[0]);
        }
    }
    return bytes;
}

size_t batch_most_row_bytes(const mr_batch *batch)
{
    size_t bytes = 0;
    for (size_t i = 0; i < batch->schema->count; i++) {
        const int32_t *offsets = batch->columns[i].offsets;
        size_t rows = is_text(&batch->schema->fields[i]) ? batch->rows : 0;
        int32_t longest = 0;
        for (size_t row = 0; row < rows; row++) {
            int32_t size = offsets[row + 1] - offsets[row];
            longest = size > longest ? size : longest;
        }
        bytes += field_bytes(&batch->schema->fields[i]) + (size_t)longest;
    }
    return bytes;
}
