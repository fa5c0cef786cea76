/* millrace-parquet: answers the requests of protocol.h on standard input, until that closes. */
#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "parquet/protocol.h"
#include "parquet/server/convert.h"
#include "parquet/server/table_reader.h"

typedef struct open_file {
    struct open_file *next;
    uint64_t number;
    buffer request; /* holds the names of the columns */
    mr_schema schema;
    mr_column *columns;
    table_reader *reader; /* one of these two, unless opening failed */
    library_output *writer;
} open_file;

static open_file *files;

static bool describe(int fd, buffer *reply, failure *why)
{
    stored_table table;
    library_input *input = library_open(fd, INT64_MAX, &table, why);
    if (input == NULL) {
        return false;
    }
    buffer_put_u64(reply, table.group_starts[table.group_count]);
    buffer_put_u64(reply, table.bytes);
    buffer_put_u64(reply, table.count);
    for (size_t i = 0; i < table.count; i++) {
        const stored_column *column = &table.columns[i];
        mr_field field;
        bool readable = convert_own_field(column, &field);
        protocol_put_field(reply, &field);
        buffer_put_u64(reply, readable && column->logical == LOGICAL_NULL);
        buffer_put_string(reply, readable ? "" : column->type_name);
    }
    library_close_input(input);
    return true;
}

static bool add_file(request_kind kind, uint64_t number, int fd, buffer *request, cursor *in,
                     failure *why)
{
    size_t memory = cursor_u64(in);
    size_t count = cursor_count(in);
    open_file *file =
        array_new(1, sizeof *file + count * (sizeof(mr_field) + sizeof(mr_column)), why);
    if (file == NULL) {
        close(fd);
        return false;
    }
    mr_field *fields = (mr_field *)(file + 1);
    for (size_t i = 0; i < count; i++) {
        fields[i] = protocol_get_field(in);
    }
    *file = (open_file){.next = files,
                        .number = number,
                        .request = *request,
                        .schema = {fields, count, 0},
                        .columns = (mr_column *)(fields + count)};
    *request = (buffer){0};
    files = file;
    if (kind == REQUEST_OPEN_WRITER) {
        file->writer = library_create(fd, memory, &file->schema, why);
        return file->writer != NULL;
    }
    parquet_request wanted = {.schema = &file->schema, .start = cursor_u64(in), .memory = memory};
    wanted.end = cursor_u64(in);
    file->reader = table_reader_open(fd, &wanted, why);
    return file->reader != NULL;
}

static bool use_file(request_kind kind, open_file **link, cursor *in, buffer *reply, failure *why)
{
    open_file *file = *link;
    mr_batch batch = {&file->schema, file->columns, 0};
    uint64_t first_row;
    switch (kind) {
    case REQUEST_READ:
        if (!table_reader_next(file->reader, &batch, &first_row, why)) {
            return false;
        }
        buffer_put_u64(reply, first_row);
        protocol_put_batch(reply, &batch);
        return true;
    case REQUEST_WRITE:
        batch.rows = protocol_get_batch(in, file->schema.count, file->columns);
        return cursor_check(in, "a batch", why) &&
               (batch.rows == 0 || library_write(file->writer, &batch, why));
    case REQUEST_FINISH:
        return library_finish(file->writer, why);
    default:
        *link = file->next;
        table_reader_close(file->reader);
        library_close_output(file->writer);
        buffer_free(&file->request);
        free(file);
        return true;
    }
}

static bool answer(buffer *request, int fd, buffer *reply, failure *why)
{
    cursor in = cursor_over(buffer_bytes(request));
    request_kind kind = (request_kind)cursor_u64(&in);
    uint64_t number = cursor_u64(&in);
    if (kind == REQUEST_DESCRIBE || kind == REQUEST_OPEN_READER || kind == REQUEST_OPEN_WRITER) {
        if (fd < 0) {
            return fail(why, "too many files are open");
        }
        return kind == REQUEST_DESCRIBE ? describe(fd, reply, why)
                                        : add_file(kind, number, fd, request, &in, why);
    }
    open_file **link = &files;
    while (*link != NULL && (*link)->number != number) {
        link = &(*link)->next;
    }
    return *link != NULL ? use_file(kind, link, &in, reply, why)
                         : fail(why, "millrace-parquet ended while it had the file open");
}

/* Holding a rank's pipes and sockets open would hide its exit. */
static void close_inherited_files(void)
{
    DIR *list = opendir("/proc/self/fd");
    for (struct dirent *entry; list != NULL && (entry = readdir(list)) != NULL;) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > STDERR_FILENO && fd != dirfd(list)) {
            close(fd);
        }
    }
    if (list != NULL) {
        closedir(list);
    }
    dup2(STDERR_FILENO, STDOUT_FILENO);
}

int main(void)
{
    buffer request = {0};
    buffer reply = {0};
    close_inherited_files();
    for (int fd; protocol_receive(STDIN_FILENO, &request, &fd);) {
        failure why = {0};
        buffer_clear(&reply);
        buffer_put_u64(&reply, MR_OK);
        if (!answer(&request, fd, &reply, &why) || !buffer_check(&reply, &why)) {
            buffer_clear(&reply);
            buffer_put_u64(&reply, why.status);
            buffer_put_u64(&reply, (uint64_t)why.error_number);
            buffer_put_string(&reply, why.message);
        }
        if (!protocol_send(STDIN_FILENO, buffer_bytes(&reply), -1)) {
            break;
        }
    }
    _exit(request.failed); /* without destructors, which would finish an abandoned file */
}
