#include "result/write/text_writer.h"

#include <stdlib.h>

#include "base/array.h"
#include "record/row_codec.h"
#include "result/render/table_text.h"
#include "result/write/hdf5_writer.h"
#include "result/write/text_file.h"

typedef struct text_writer {
    format_writer writer;
    part_form form;
    mr_field pair[2];
    table_text table;
    text_file out;
    bool lacks_header;
    uint64_t rows;
    uint64_t largest_row;
    /* For PART_KEYED_LINES, which go here in place of the file. */
    hdf5_writer *keyed;
    encoded_fields keys;
} text_writer;

static bool begin(format_writer *writer, const char *path, failure *why)
{
    text_writer *self = (text_writer *)writer;
    table_text *table = &self->table;
    self->rows = self->largest_row = 0;
    table->cells.needs_exact = false;
    if (self->keyed != NULL) {
        return hdf5_writer_begin(self->keyed, path, why);
    }
    self->lacks_header = self->form == PART_FINAL;
    return text_file_begin(&self->out, path, why);
}

/* The header waits for the first block of rows, which may call for its mark if it is printed. */
static void put_header(text_writer *self)
{
    if (!self->lacks_header) {
        return;
    }
    const cell_writer *cells = &self->table.cells;
    buffer rows = self->out.pending;
    self->out.pending = (buffer){.failed = rows.failed};
    table_text_header(&self->table.columns, cells->dialect,
                      cells->needs_exact && self->out.file.path == NULL, &self->out.pending);
    buffer_append(&self->out.pending, rows.data, rows.size);
    buffer_free(&rows);
    self->lacks_header = false;
}

static bool store_keyed(text_writer *self, size_t first, size_t count, failure *why)
{
    const size_t *ends = self->table.line_ends;
    bool ok = true;
    for (size_t i = 0, start = 0; ok && i < count; start = ends[i++]) {
        ok = hdf5_writer_add(self->keyed, self->keys.rows[first + i],
                             mr_bytes_of(self->out.pending.data + start, ends[i] - start), why);
    }
    return ok;
}

static bool add_keyed(format_writer *writer, const mr_batch *batch, failure *why)
{
    text_writer *self = (text_writer *)writer;
    bool ok = row_encode_keys(&self->keys, &self->table.columns, batch->columns, batch->rows, why);
    for (size_t first = 0, count; ok && first < batch->rows; first += count) {
        buffer_clear(&self->out.pending);
        count = table_text_rows(&self->table, batch, first, &self->out.pending, why);
        ok = count > 0 && store_keyed(self, first, count, why);
    }
    return ok;
}

static bool add_batch(format_writer *writer, const mr_batch *batch, failure *why)
{
    text_writer *self = (text_writer *)writer;
    const size_t *ends = self->table.line_ends;
    bool ok = true;
    for (size_t first = 0, count; ok && first < batch->rows; first += count) {
        size_t start = self->out.pending.size;
        count = table_text_rows(&self->table, batch, first, &self->out.pending, why);
        uint64_t largest = self->largest_row;
        for (size_t i = 0; i < count; start = ends[i++]) {
            largest = max_u64(largest, ends[i] - start);
        }
        self->largest_row = largest;
        if (self->out.pending.size >= self->out.block_size) {
            put_header(self);
        }
        ok = count > 0 && text_file_flush_if_full(&self->out, why);
    }
    self->rows += batch->rows;
    return ok;
}

static bool end(format_writer *writer, const provenance *origin, part_summary *summary,
                failure *why)
{
    text_writer *self = (text_writer *)writer;
    summary->rows = self->rows;
    summary->largest_row = self->largest_row;
    (void)origin;
    put_header(self);
    bool ok = self->keyed != NULL ? hdf5_writer_end(self->keyed, NULL, summary, why)
                                  : text_file_end(&self->out, summary, why);
    summary->split = SPLIT_COLUMNS;
    summary->needs_exact = self->table.cells.needs_exact;
    return ok;
}

static void abandon(format_writer *writer)
{
    text_writer *self = (text_writer *)writer;
    new_file_abandon(&self->out.file);
    if (self->keyed != NULL) {
        hdf5_writer_abandon(self->keyed);
    }
}

static void free_writer(format_writer *writer)
{
    text_writer *self = (text_writer *)writer;
    table_text_free(&self->table);
    text_file_free(&self->out);
    hdf5_writer_free(self->keyed);
    encoded_fields_free(&self->keys);
    free(self);
}

format_writer *text_writer_new(const writer_settings *settings, failure *why)
{
    text_dialect dialect = text_dialect_of(&settings->schema, settings->stored, settings->kind);
    if (!dialect.has_columns) {
        return pair_writer_new(settings, why);
    }
    text_writer *self = array_new(1, sizeof *self, why);
    if (self == NULL) {
        return NULL;
    }
    self->writer = (format_writer){begin, NULL, add_batch, end, abandon, free_writer};
    self->form = settings->form;
    bool ok = table_text_init(&self->table, writer_columns(&settings->schema, self->pair), dialect,
                              why) &&
              text_file_init(&self->out, settings, why);
    self->table.memory = settings->memory;
    if (ok && settings->form == PART_KEYED_LINES) {
        hdf5_settings lines = {.schema = keyed_lines_schema(&settings->schema),
                               .stored = {.format = FORMAT_HDF5, .layout = LAYOUT_PACKED}};
        self->writer.add_batch = add_keyed;
        self->keyed = hdf5_writer_new(&lines, why);
        ok = self->keyed != NULL;
    }
    if (!ok) {
        free_writer(&self->writer);
        return NULL;
    }
    return &self->writer;
}
