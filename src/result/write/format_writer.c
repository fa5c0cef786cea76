#include "result/write/format_writer.h"

#include <stdlib.h>

#include "base/array.h"
#include "record/row_codec.h"

mr_schema writer_columns(const result_schema *schema, mr_field pair[2])
{
    mr_schema columns = schema_columns(schema, pair);
    pair[0].name = "key";
    pair[1].name = "value";
    return columns;
}

/* Collects records for a writer that takes only batches. */
typedef struct batching_writer {
    format_writer writer;
    format_writer *inner;
    mr_field pair[2];
    mr_schema columns;
    row_decoder *decoder;
    bool holds_rows;
} batching_writer;

static bool begin(format_writer *writer, const char *path, failure *why)
{
    batching_writer *self = (batching_writer *)writer;
    row_decoder_free(self->decoder);
    self->decoder = row_decoder_new(&self->columns, why);
    self->holds_rows = false;
    return self->decoder != NULL && self->inner->begin(self->inner, path, why);
}

static bool flush(batching_writer *self, failure *why)
{
    if (!self->holds_rows) {
        return true;
    }
    self->holds_rows = false;
    const mr_batch *batch = row_decoder_take(self->decoder, why);
    return batch != NULL && self->inner->add_batch(self->inner, batch, why);
}

static bool add(format_writer *writer, mr_bytes key, mr_bytes value, failure *why)
{
    batching_writer *self = (batching_writer *)writer;
    self->holds_rows = true;
    return row_decoder_add(self->decoder, key, value) || flush(self, why);
}

static bool add_batch(format_writer *writer, const mr_batch *batch, failure *why)
{
    batching_writer *self = (batching_writer *)writer;
    return flush(self, why) && self->inner->add_batch(self->inner, batch, why);
}

static bool end(format_writer *writer, const provenance *origin, part_summary *summary,
                failure *why)
{
    batching_writer *self = (batching_writer *)writer;
    return flush(self, why) && self->inner->end(self->inner, origin, summary, why);
}

static void abandon(format_writer *writer)
{
    format_writer *inner = ((batching_writer *)writer)->inner;
    inner->abandon(inner);
}

static void free_writer(format_writer *writer)
{
    batching_writer *self = (batching_writer *)writer;
    format_writer_free(self->inner);
    row_decoder_free(self->decoder);
    free(self);
}

format_writer *format_writer_new(const writer_settings *settings, failure *why)
{
    format_writer *inner = OUTPUT_FORMATS[settings->stored.format].new_writer(settings, why);
    if (inner == NULL || inner->add != NULL) {
        return inner;
    }
    batching_writer *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        format_writer_free(inner);
        return NULL;
    }
    self->writer = (format_writer){begin, add, add_batch, end, abandon, free_writer};
    self->inner = inner;
    self->columns = writer_columns(&settings->schema, self->pair);
    return &self->writer;
}

static bool add_records(format_writer *writer, merge *rows, failure *why)
{
    bool going = true;
    for (record row; going && merge_next(rows, &row, why);) {
        going = writer->add(writer, row.key, row.value, why);
    }
    return going;
}

static bool add_batches(format_writer *writer, batch_source *rows, failure *why)
{
    bool going = true;
    for (const mr_batch *batch; going && (batch = rows->next(rows, why)) != NULL;) {
        going = writer->add_batch(writer, batch, why);
    }
    return going;
}

bool format_write_all(const part_merge_request *parts, const writer_settings *settings,
                      const char *path, const provenance *origin, failure *why)
{
    bool is_table = schema_is_table(&parts->schema);
    batch_source *batches = is_table ? part_merge_batches(parts, why) : NULL;
    merge *records = is_table ? NULL : part_merge(parts, why);
    format_writer *writer =
        batches != NULL || records != NULL ? format_writer_new(settings, why) : NULL;
    if (writer != NULL && writer->begin(writer, path, why) &&
        (batches != NULL ? add_batches(writer, batches, why) : add_records(writer, records, why)) &&
        !failure_is_set(why)) {
        writer->end(writer, origin, &(part_summary){0}, why);
    }
    format_writer_free(writer);
    batch_source_free(batches);
    merge_close(records);
    return !failure_is_set(why);
}
