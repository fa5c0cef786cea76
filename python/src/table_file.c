#include "table_file.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/quantity.h"
#include "input/input.h"

struct table_file {
    table_input tables;
    input_format format;
    buffer split; /* the whole file */
};

static bool bind_columns(table_file *file, const table_evidence *evidence, failure *why)
{
    buffer binding = {0};
    buffer_put_u64(&binding, false); /* the types are no guess */
    table_binding_encode(evidence, 0, mr_string(""), &binding);
    bool ok =
        buffer_check(&binding, why) && table_input_bind(&file->tables, buffer_bytes(&binding), why);
    buffer_free(&binding);
    return ok;
}

static bool scan_types(table_file *file, table_evidence *evidence, failure *why)
{
    buffer found = {0};
    split_request request = {.split = buffer_bytes(&file->split)};
    split_reader *reader = split_reader_new(&file->format, why);
    bool ok = reader != NULL && split_reader_prescan(reader, request, PRESCAN_TYPES, &found, why);
    cursor in = cursor_over(buffer_bytes(&found));
    table_evidence_forget_values(evidence);
    ok = ok && table_evidence_merge(evidence, &in, why);
    split_reader_free(reader);
    buffer_free(&found);
    return ok;
}

static bool find_columns(table_file *file, const char *path, failure *why)
{
    string_list paths = {0};
    input_list *files =
        string_list_add(&paths, path, why)
            ? input_list_make(&(input_selection){.arguments = &paths}, &file->format, NO_NOTES, why)
            : NULL;
    bool ok = files != NULL;
    if (ok) {
        table_evidence *evidence = input_list_evidence(files, 0);
        input_list_whole_table(files, 0, 1, &file->split);
        ok = buffer_check(&file->split, why) &&
             (!input_list_has_text_tables(files) || scan_types(file, evidence, why)) &&
             bind_columns(file, evidence, why);
    }
    input_list_free(files);
    string_list_free(&paths);
    return ok;
}

table_file *table_file_open(const char *path, table_file_kind kind, failure *why)
{
    table_file *file = array_new(1, sizeof *file, why);
    if (file == NULL) {
        return NULL;
    }
    bool has_pairs = kind == TABLE_FILE_OF_PAIRS;
    file->format = (input_format){.size_limit = GIB, .tables = &file->tables};
    file->tables.options = (table_options){.separator = has_pairs ? '\t' : 0,
                                           .no_header = has_pairs,
                                           .no_quotes = has_pairs,
                                           .keep_empty_rows = has_pairs,
                                           .total_row = TOTAL_ROW_KEEP,
                                           .record_limit = GIB};
    if (table_input_reserve(&file->tables, 1, why)) {
        file->tables.tables[0].reads_all = true;
        if (find_columns(file, path, why)) {
            return file;
        }
    }
    table_file_close(file);
    return NULL;
}

void table_file_close(table_file *file)
{
    if (file != NULL) {
        table_input_free(&file->tables);
        buffer_free(&file->split);
        free(file);
    }
}

const mr_schema *table_file_columns(const table_file *file)
{
    return &file->tables.tables[0].given;
}

/* The input layer pushes batches, and a batch_source is pulled. So a thread reads, and the two
 * take turns. */
typedef struct file_batches {
    batch_source source;
    const table_file *file;
    pthread_t thread;
    sem_t wanted;
    sem_t given;
    const mr_batch *batch;
    bool is_closed;
    bool has_ended;
    failure why;
} file_batches;

static bool await_demand(file_batches *self)
{
    TEMP_FAILURE_RETRY(sem_wait(&self->wanted));
    return !self->is_closed;
}

static bool hand_over(void *context, const input_block *block)
{
    file_batches *self = context;
    self->batch = block->batch;
    sem_post(&self->given);
    return await_demand(self);
}

static void *read_file(void *context)
{
    file_batches *self = context;
    split_request request = {
        .split = buffer_bytes(&self->file->split), .take = hand_over, .context = self};
    split_reader *reader =
        await_demand(self) ? split_reader_new(&self->file->format, &self->why) : NULL;
    if (reader != NULL) {
        split_reader_read(reader, &request, &self->why);
    }
    split_reader_free(reader);
    self->batch = NULL;
    self->has_ended = true;
    sem_post(&self->given);
    return NULL;
}

static const mr_batch *next_batch(batch_source *source, failure *why)
{
    file_batches *self = (file_batches *)source;
    if (!self->has_ended) {
        sem_post(&self->wanted);
        TEMP_FAILURE_RETRY(sem_wait(&self->given));
    }
    if (failure_is_set(&self->why)) {
        fail_as(why, &self->why);
    }
    return self->batch;
}

static void free_batches(batch_source *source)
{
    file_batches *self = (file_batches *)source;
    self->is_closed = true;
    sem_post(&self->wanted);
    pthread_join(self->thread, NULL);
    free(self);
}

batch_source *table_file_read(const table_file *file, failure *why)
{
    file_batches *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        return NULL;
    }
    *self = (file_batches){.source = {next_batch, free_batches}, .file = file};
    sem_init(&self->wanted, 0, 0);
    sem_init(&self->given, 0, 0);
    errno = pthread_create(&self->thread, NULL, read_file, self);
    if (errno != 0) {
        fail_errno(why, "cannot start a thread");
        free(self);
        return NULL;
    }
    return &self->source;
}
