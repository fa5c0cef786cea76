#include "parquet/parquet.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file_alias.h"
#include "parquet/connection.h"
#include "record/batch.h"

struct parquet_reader {
    remote_file file;
    mr_batch received;
    uint64_t first_row; /* of those received */
    size_t given;
    mr_batch slice;
    mr_column columns[]; /* of both batches */
};

struct parquet_writer {
    remote_file file;
};

static bool call_with_file(remote_file *file, cursor *results, failure *why)
{
    int fd = open(file_location(file->path), O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_errno(why, "cannot open %s", file->path);
    }
    bool ok = remote_call(file, fd, results, why);
    close(fd);
    return ok;
}

bool parquet_describe(const char *path, parquet_description *description, failure *why)
{
    remote_file file = {.path = path};
    cursor in;
    remote_begin(&file, REQUEST_DESCRIBE);
    bool ok = call_with_file(&file, &in, why);
    description->memory = file.message;
    if (!ok) {
        return false;
    }
    description->rows = cursor_u64(&in);
    description->bytes = cursor_u64(&in);
    size_t count = cursor_count(&in);
    description->columns = array_new(count + 1, sizeof(parquet_column), why);
    while (description->columns != NULL && description->count < count) {
        parquet_column *column = &description->columns[description->count++];
        column->field = protocol_get_field(&in);
        column->only_nulls = cursor_u64(&in) != 0;
        const char *unreadable = cursor_string(&in);
        column->unreadable = unreadable[0] != '\0' ? unreadable : NULL;
    }
    return description->columns != NULL && cursor_check(&in, "a list of Parquet columns", why);
}

void parquet_description_free(parquet_description *description)
{
    free(description->columns);
    buffer_free(&description->memory);
}

static buffer *begin_open(remote_file *file, request_kind kind, size_t memory,
                          const mr_schema *schema)
{
    buffer *out = remote_begin(file, kind);
    buffer_put_u64(out, memory);
    buffer_put_u64(out, schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        protocol_put_field(out, &schema->fields[i]);
    }
    return out;
}

parquet_reader *parquet_reader_open(const parquet_request *request, failure *why)
{
    const mr_schema *schema = request->schema;
    parquet_reader *reader =
        array_new(1, sizeof *reader + 2 * schema->count * sizeof(mr_column), why);
    if (reader == NULL) {
        return NULL;
    }
    reader->file.path = request->path;
    reader->received = (mr_batch){schema, reader->columns, 0};
    buffer *out = begin_open(&reader->file, REQUEST_OPEN_READER, request->memory, schema);
    buffer_put_u64(out, request->start);
    buffer_put_u64(out, request->end);
    if (!call_with_file(&reader->file, &(cursor){0}, why)) {
        parquet_reader_close(reader);
        return NULL;
    }
    return reader;
}

void parquet_reader_close(parquet_reader *reader)
{
    if (reader != NULL) {
        remote_close(&reader->file);
        free(reader);
    }
}

/* The server sends several batches' worth at once, to save on switches between the processes. */
const mr_batch *parquet_reader_next(parquet_reader *reader, uint64_t *first_row, failure *why)
{
    mr_batch *received = &reader->received;
    size_t count = received->schema->count;
    if (reader->given == received->rows) {
        cursor in;
        remote_begin(&reader->file, REQUEST_READ);
        if (!remote_call(&reader->file, -1, &in, why)) {
            return NULL;
        }
        reader->first_row = cursor_u64(&in);
        reader->given = 0;
        received->rows = protocol_get_batch(&in, count, reader->columns);
        if (!cursor_check(&in, "a batch of Parquet rows", why)) {
            return NULL;
        }
    }
    *first_row = reader->first_row + reader->given;
    if (received->rows == 0) {
        return received;
    }
    size_t rows = min_u64(received->rows - reader->given, BATCH_MOST_ROWS);
    reader->slice = batch_slice(received, reader->given, rows, reader->columns + count);
    reader->given += rows;
    return &reader->slice;
}

parquet_writer *parquet_writer_open(int fd, const char *path, const mr_schema *schema,
                                    size_t memory, failure *why)
{
    parquet_writer *writer = array_new(1, sizeof *writer, why);
    if (writer == NULL) {
        return NULL;
    }
    writer->file = (remote_file){.path = path, .is_output = true};
    begin_open(&writer->file, REQUEST_OPEN_WRITER, memory, schema);
    if (!remote_call(&writer->file, fd, &(cursor){0}, why)) {
        parquet_writer_close(writer);
        return NULL;
    }
    return writer;
}

bool parquet_writer_add(parquet_writer *writer, const mr_batch *batch, failure *why)
{
    protocol_put_batch(remote_begin(&writer->file, REQUEST_WRITE), batch);
    return remote_call(&writer->file, -1, &(cursor){0}, why);
}

bool parquet_writer_finish(parquet_writer *writer, failure *why)
{
    remote_begin(&writer->file, REQUEST_FINISH);
    return remote_call(&writer->file, -1, &(cursor){0}, why);
}

void parquet_writer_close(parquet_writer *writer)
{
    if (writer != NULL) {
        remote_close(&writer->file);
        free(writer);
    }
}
