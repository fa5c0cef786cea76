/* Files that declare their columns' types, and fitting their rows to the columns of the table. */
#include <stdlib.h>

#include "input/array/dataset_table.h"
#include "input/table/result_input.h"
#include "input/table/table_delivery.h"
#include "record/batch.h"
#include "record/columns.h"

/* In the order in which they are asked. */
static const table_format *const TYPED_FORMATS[] = {
    &RESULT_TABLE_FORMAT,
    &PARQUET_FORMAT,
    &DATASET_TABLE_FORMAT,
    NULL,
};

static uint8_t find_format(const input_format *format, const char *path, const mr_bytes *head)
{
    uint8_t number = 0;
    while (TYPED_FORMATS[number] != NULL &&
           !TYPED_FORMATS[number]->recognise(&format->tables->options, path, head)) {
        number++;
    }
    return number;
}

static bool recognise(const input_format *format, const char *path, const mr_bytes *head)
{
    return TYPED_FORMATS[find_format(format, path, head)] != NULL;
}

typedef struct typed_table {
    table_probe probe;
    char *probed_path; /* or NULL */
} typed_table;

static void forget_probe(void *state)
{
    typed_table *self = state;
    table_probe_free(&self->probe);
    free(self->probed_path);
    *self = (typed_table){0};
}

static bool run_probe(file_context *context, failure *why)
{
    typed_table *self = context->state;
    const input_file *file = &context->file;
    const table_format *format = TYPED_FORMATS[file->typed_format];
    if (self->probed_path != NULL && strcmp(self->probed_path, file->path) == 0) {
        return true;
    }
    forget_probe(self);
    table_source source = {.path = file->path, .size = file->size};
    if (format == NULL) {
        return input_file_refuse_changed(file, why);
    }
    return format->probe(&context->format->tables->options, &source, &self->probe, why) &&
           (self->probed_path = string_copy(file->path, why)) != NULL;
}

static bool probe(file_context *context, failure *why)
{
    const table_probe *found = &((typed_table *)context->state)->probe;
    input_file *file = &context->file;
    mr_bytes head = byte_stream_head(context->bytes);
    file->typed_format = find_format(context->format, file->path, file->is_folder ? NULL : &head);
    if (context->format->tables->options.as_records) {
        return table_refuse_as_records(file->path, why);
    }
    if (!run_probe(context, why)) {
        return false;
    }
    if (file->is_folder) {
        file->size = found->bytes;
        file->fingerprint = found->fingerprint;
    }
    file->newest = max_u64(file->newest, found->newest);
    file->extent = found->extent;
    file->expected = max_u64(found->bytes, 1);
    /* Only what one split holds can be skipped as a whole. */
    file->splitting = context->format->skip_bad_files ? WHOLE_BY_DESIGN : SPLIT_BY_RANGES;
    return input_file_set_findings(file, buffer_bytes(&found->units), why) &&
           table_evidence_join(context->evidence, &found->evidence, why);
}

/* Turns batches of the file's columns into batches of the table's. */
typedef struct conversion {
    table_delivery to;
    const mr_schema *wanted;
    mr_schema stored; /* those of the wanted columns that the file has */
    size_t *sources;  /* the place there of each wanted one, or NAME_ABSENT */
    mr_column *columns;
    mr_schema made;      /* those that it lacks, or has in a narrower type */
    mr_builder *builder; /* of those */
    bool takes_one_batch;
} conversion;

static bool is_as_stored(const conversion *self, size_t column)
{
    size_t source = self->sources[column];
    return source != NAME_ABSENT &&
           field_same_type(&self->stored.fields[source], &self->wanted->fields[column]);
}

static bool open_conversion(conversion *self, file_context *context, bool is_dry, failure *why)
{
    const table_evidence *in_file = &((typed_table *)context->state)->probe.evidence;
    table_request request = table_request_for(context);
    size_t count = request.schema->count;
    mr_field *fields = array_new(2 * count, sizeof *fields, why);
    *self = (conversion){.wanted = request.schema,
                         .stored = {.fields = fields},
                         .sources = array_new(count, sizeof *self->sources, why),
                         .columns = array_new(count, sizeof *self->columns, why),
                         .takes_one_batch = context->sample_blocks > 0};
    if (fields == NULL || self->sources == NULL || self->columns == NULL) {
        return false;
    }
    self->made.fields = fields + count;
    for (size_t i = 0; i < count; i++) {
        const mr_field *wanted = &request.schema->fields[i];
        size_t at = table_find_column(&request, &in_file->names, wanted->name);
        self->sources[i] = at != NAME_ABSENT ? self->stored.count : NAME_ABSENT;
        if (at < in_file->count) {
            mr_field *field = &fields[self->stored.count++];
            *field = table_column_field(&(table_options){0}, &in_file->columns[at]);
            if (in_file->columns[at].declared.path == NULL) {
                *field = *wanted;
                field->name = in_file->columns[at].name;
            } else if (!field_widens_to(field, wanted)) {
                return input_file_refuse_changed(&context->file, why);
            }
        }
        if (!is_as_stored(self, i)) {
            fields[count + self->made.count++] = *wanted;
        }
    }
    self->builder = mr_builder_new(&self->made);
    return (self->builder != NULL || fail_memory(why)) &&
           table_delivery_open(&self->to, context, is_dry, why);
}

static void close_conversion(conversion *self)
{
    table_delivery_close(&self->to);
    free((mr_field *)self->stored.fields);
    free(self->sources);
    free(self->columns);
    mr_builder_free(self->builder);
}

/* Leaves the nulls to the caller. */
static void widen(mr_builder *builder, size_t column, const mr_field *stored, mr_column from,
                  size_t rows)
{
    from.validity = NULL;
    if (stored->type != MR_INT64) {
        for (size_t row = 0; row < rows; row++) {
            mr_builder_add(builder, column, mr_value_at(stored, &from, row));
        }
        return;
    }
    double *out = builder_extend(builder, column, rows);
    for (size_t i = 0; out != NULL && i < rows * max_u64(stored->length, 1); i++) {
        out[i] = (double)mr_int_at(&from, i);
    }
}

static const mr_batch *make_columns(conversion *self, const mr_batch *batch)
{
    for (size_t i = 0, made = 0; i < self->wanted->count; i++) {
        size_t source = self->sources[i];
        if (source == NAME_ABSENT) {
            for (size_t row = 0; row < batch->rows; row++) {
                mr_builder_add(self->builder, made, mr_no_value());
            }
        } else if (!is_as_stored(self, i)) {
            widen(self->builder, made, &self->stored.fields[source], batch->columns[source],
                  batch->rows);
        }
        made += !is_as_stored(self, i);
    }
    return mr_builder_take(self->builder);
}

static bool convert_rows(void *context, const table_rows *rows, failure *why)
{
    conversion *self = context;
    const mr_batch *batch = rows->batch;
    const mr_batch *made = make_columns(self, batch);
    if (made == NULL) {
        return fail_memory(why);
    }
    for (size_t i = 0, next = 0; i < self->wanted->count; i++) {
        size_t source = self->sources[i];
        self->columns[i] = is_as_stored(self, i) ? batch->columns[source] : made->columns[next++];
        if (source != NAME_ABSENT) {
            self->columns[i].validity = batch->columns[source].validity;
        }
    }
    table_rows converted = {&(mr_batch){self->wanted, self->columns, batch->rows}, rows->offset,
                            NULL, NULL};
    return table_deliver(&self->to, &converted, why) && !self->takes_one_batch;
}

/* A sample is the first batch of each of a few slices, since each opens the file. */
static bool read_rows(file_context *context, bool is_dry, failure *why)
{
    enum {
        MOST_SLICES = 8
    };
    const input_file *file = &context->file;
    table_source source = {.path = file->path, .size = file->size};
    conversion converting;
    bool ok = open_conversion(&converting, context, is_dry, why);
    table_request request = table_request_for(context);
    request.source = &source;
    request.layout = buffer_bytes(&((typed_table *)context->state)->probe.layout);
    request.schema = &converting.stored;
    table_sink sink = {.take = convert_rows, .context = &converting};
    byte_range range = context->range;
    uint64_t size = range.end - range.start;
    uint64_t slices = min_u64(clamp_u64(context->sample_blocks, 1, MOST_SLICES), size);
    for (uint64_t i = 0; ok && i < slices && !context->to.finished; i++) {
        request.range.start = range.start + scale_u64(size, i, slices);
        request.range.end = range.start + scale_u64(size, i + 1, slices);
        ok = TYPED_FORMATS[file->typed_format]->read(&request, &sink, why) || !failure_is_set(why);
    }
    close_conversion(&converting);
    return ok;
}

static bool read_file(file_context *context, failure *why)
{
    const input_file *file = &context->file;
    const table_probe *found = &((typed_table *)context->state)->probe;
    table_prescan *prescan = context->to.request->prescan;
    bool verifies =
        context->format->skip_bad_files && prescan == NULL && context->sample_blocks == 0;
    if (!(file->is_folder || byte_stream_open(context->bytes, file, why)) ||
        !run_probe(context, why) ||
        (file->is_folder && found->fingerprint != file->fingerprint &&
         !input_file_refuse_changed(file, why)) ||
        (found->newest > file->newest &&
         !fail(why, "a file that %s refers to has changed while the job ran", file->path)) ||
        (verifies && !read_rows(context, true, why))) {
        return format_skip_file(context->format, file->path, context->notes, why);
    }
    if (prescan != NULL) {
        return table_evidence_join(&prescan->evidence, &found->evidence, why);
    }
    if (context->range.start == 0 && !announce_file(context->format, &context->to)) {
        return true;
    }
    table_note_missing(context, &found->evidence);
    return read_rows(context, false, why) &&
           (file->is_folder || input_file_check_status(file, context->bytes->fd, why));
}

const file_format TYPED_TABLE_FORMAT = {
    .recognise = recognise,
    .probe = probe,
    .read = read_file,
    .is_table = true,
    .reads_empty_files = true,
    .state_size = sizeof(typed_table),
    .free_state = forget_probe,
};
