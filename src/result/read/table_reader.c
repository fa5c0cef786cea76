/* Reading the rows of one HDF5 file. */
#include <stdlib.h>

#include "base/array.h"
#include "result/read/field_reader.h"

typedef struct table_source {
    row_source source;
    part_file part;
    h5_file *file;
    uint64_t rows_left;
    table_sums sums;
    bool skipped;
    field_reader keys;
    field_reader values; /* not open if no row has one */
    column_reader marks; /* open only if some rows have one */
    buffer marked;
} table_source;

void result_skip_exit_cleanup(void)
{
    H5dont_atexit();
}

bool table_recognise(const char *path)
{
    failure ignored = {0};
    h5_file *file = h5_open(path, &ignored);
    bool found = file == NULL || table_has_manifest(file);
    h5_close(file);
    return found;
}

static bool describe(h5_file *file, manifest *described, failure *why)
{
    buffer text = {0};
    bool ok = table_read_manifest(file, &text, why) &&
              manifest_parse(buffer_bytes(&text), file->path, described, why) &&
              ((described->part_count == 1 && described->stored.format == FORMAT_HDF5) ||
               fail(why, "%s is damaged: its manifest is that of a folder", file->path));
    buffer_free(&text);
    return ok;
}

bool table_describe(const char *path, manifest *described, failure *why)
{
    h5_file *file = h5_open(path, why);
    bool ok = file != NULL && describe(file, described, why);
    h5_close(file);
    return ok;
}

static bool read_marks(table_source *table, size_t count, failure *why)
{
    buffer_clear(&table->marked);
    if (!column_read(&table->marks, count, &table->marked, why)) {
        return false;
    }
    checksum_add(table->sums.of[SUM_MARKS], table->marked.data, count);
    for (size_t i = 0; i < count; i++) {
        if (table->marked.data[i] == 0) {
            table->source.rows[i].value = mr_no_value();
        }
    }
    return true;
}

static bool fill(row_source *source, failure *why)
{
    table_source *table = (table_source *)source;
    bool has_values = table->values.data.file != NULL;
    size_t count = min_u64(table->rows_left, BATCH_ROWS);
    source->count = 0;
    if (count > 0 &&
        !(field_limit(&table->keys, &count, why) &&
          (!has_values || field_limit(&table->values, &count, why)) &&
          field_read(&table->keys, source->rows, count, true, why) &&
          (!has_values || field_read(&table->values, source->rows, count, false, why)) &&
          (table->marks.file == NULL || read_marks(table, count, why)))) {
        return false;
    }
    table->rows_left -= count;
    if (table->rows_left == 0 && !table->skipped &&
        !part_check_sum(&table->part, table_sums_value(&table->sums), why)) {
        return false;
    }
    source->count = count;
    return true;
}

bool table_source_skip(row_source *source, uint64_t rows, failure *why)
{
    table_source *table = (table_source *)source;
    table->skipped = true;
    table->rows_left -= rows;
    table->marks.position = min_u64(rows, table->marks.length);
    return field_skip(&table->keys, rows, why) &&
           (table->values.data.file == NULL || field_skip(&table->values, rows, why));
}

static void free_table(row_source *source)
{
    table_source *table = (table_source *)source;
    field_close(&table->keys);
    field_close(&table->values);
    column_close(&table->marks);
    h5_close(table->file);
    buffer_free(&table->marked);
    table_sums_free(&table->sums);
    free(table);
}

static bool open_values(table_source *table, failure *why)
{
    mr_type type = table->part.schema.value;
    column_presence values = type == MR_NONE ? COLUMN_ABSENT : COLUMN_DATASET;
    column_presence marks = COLUMN_ABSENT;
    if (type == MR_BYTES && !(column_find(table->file, VALUE_NAMES.whole, &values, why) &&
                              column_find(table->file, MARKS_NAME, &marks, why))) {
        return false;
    }
    return (values == COLUMN_ABSENT ||
            field_open(&table->values, table->file, VALUE_NAMES, type, why)) &&
           (marks == COLUMN_ABSENT ||
            column_open(&table->marks, table->file, (column_shape){MARKS_NAME, CELL_BYTE, 1}, why));
}

row_source *table_source_open(const part_file *part, failure *why)
{
    table_source *table = array_new(1, sizeof *table, why);
    if (table == NULL) {
        return NULL;
    }
    table->source.fill = fill;
    table->source.free = free_table;
    table->part = *part;
    table->rows_left = part->summary.rows;
    table->keys = (field_reader){.part = &table->part, .sums = &table->sums.of[SUM_KEY_DATA]};
    table->values = (field_reader){.part = &table->part, .sums = &table->sums.of[SUM_VALUE_DATA]};
    table->file = h5_open(part->path, why);
    if (table->file != NULL && table_sums_reset(&table->sums, why) &&
        field_open(&table->keys, table->file, KEY_NAMES, part->schema.key, why) &&
        open_values(table, why)) {
        return &table->source;
    }
    free_table(&table->source);
    return NULL;
}
