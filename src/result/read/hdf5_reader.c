/* Reading the rows of one HDF5 file. */
#include <stdlib.h>

#include "base/array.h"
#include "hdf5/attribute.h"
#include "result/read/field_reader.h"

typedef struct hdf5_reader {
    record_source source;
    part_file part;
    h5_file *file;
    uint64_t rows_left;
    hdf5_sums sums;
    bool skipped;
    field_reader keys;
    field_reader values; /* not open if no row has one */
    column_reader marks; /* open only if some rows have one */
    buffer marked;
    record batch[BATCH_ROWS];
} hdf5_reader;

static bool find_manifest(const h5_file *file, bool *found, failure *why)
{
    return attribute_find(file, "format_version", found, why) &&
           (!*found || attribute_find(file, "manifest", found, why));
}

bool hdf5_recognise(const char *path)
{
    failure ignored = {0};
    h5_file *file = h5_open(path, &ignored);
    bool found = true;
    if (file != NULL) {
        find_manifest(file, &found, &ignored);
    }
    h5_close(file);
    return found;
}

bool hdf5_read_manifest(const char *path, manifest *described, failure *why)
{
    h5_file *file = h5_open(path, why);
    bool found = false;
    int64_t version = 0;
    buffer text = {0};
    bool ok = file != NULL && find_manifest(file, &found, why) &&
              (found || refuse(why, "%s is HDF5, but not a Millrace result", path)) &&
              attribute_read_int(file, "format_version", &version, why) &&
              manifest_check_version(version, path, why) &&
              attribute_read_text(file, "manifest", &text, why) &&
              manifest_parse(buffer_bytes(&text), path, described, why) &&
              ((described->part_count == 1 && described->stored.format == FORMAT_HDF5) ||
               fail(why, "%s is damaged: its manifest is that of a folder", path));
    buffer_free(&text);
    h5_close(file);
    return ok;
}

static bool read_marks(hdf5_reader *reader, size_t count, failure *why)
{
    buffer_clear(&reader->marked);
    if (!column_read(&reader->marks, count, &reader->marked, why)) {
        return false;
    }
    checksum_add(reader->sums.of[SUM_MARKS], reader->marked.data, count);
    for (size_t i = 0; i < count; i++) {
        if (reader->marked.data[i] == 0) {
            reader->source.batch[i].value = mr_no_value();
        }
    }
    return true;
}

static bool fill(record_source *source, failure *why)
{
    hdf5_reader *reader = (hdf5_reader *)source;
    bool has_values = reader->values.data.file != NULL;
    size_t count = min_u64(reader->rows_left, BATCH_ROWS);
    source->count = 0;
    if (count > 0 &&
        !(field_limit(&reader->keys, &count, why) &&
          (!has_values || field_limit(&reader->values, &count, why)) &&
          field_read(&reader->keys, source->batch, count, true, why) &&
          (!has_values || field_read(&reader->values, source->batch, count, false, why)) &&
          (reader->marks.file == NULL || read_marks(reader, count, why)))) {
        return false;
    }
    reader->rows_left -= count;
    if (reader->rows_left == 0 && !reader->skipped &&
        !part_check_sum(&reader->part, hdf5_sums_value(&reader->sums), why)) {
        return false;
    }
    source->count = count;
    return true;
}

bool hdf5_reader_skip(record_source *source, uint64_t rows, failure *why)
{
    hdf5_reader *reader = (hdf5_reader *)source;
    reader->skipped = true;
    reader->rows_left -= rows;
    reader->marks.position = min_u64(rows, reader->marks.length);
    return field_skip(&reader->keys, rows, why) &&
           (reader->values.data.file == NULL || field_skip(&reader->values, rows, why));
}

static void free_reader(record_source *source)
{
    hdf5_reader *reader = (hdf5_reader *)source;
    field_close(&reader->keys);
    field_close(&reader->values);
    column_close(&reader->marks);
    h5_close(reader->file);
    buffer_free(&reader->marked);
    hdf5_sums_free(&reader->sums);
    free(reader);
}

static bool open_values(hdf5_reader *reader, failure *why)
{
    mr_type type = reader->part.schema.value;
    column_presence values = type == MR_NONE ? COLUMN_ABSENT : COLUMN_DATASET;
    column_presence marks = COLUMN_ABSENT;
    if (type == MR_BYTES && !(column_find(reader->file, VALUE_NAMES.whole, &values, why) &&
                              column_find(reader->file, MARKS_NAME, &marks, why))) {
        return false;
    }
    return (values == COLUMN_ABSENT ||
            field_open(&reader->values, reader->file, VALUE_NAMES, type, why)) &&
           (marks == COLUMN_ABSENT || column_open(&reader->marks, reader->file,
                                                  (column_shape){MARKS_NAME, CELL_BYTE, 1}, why));
}

record_source *hdf5_reader_open(const part_file *part, failure *why)
{
    hdf5_reader *reader = array_new(1, sizeof *reader, why);
    if (reader == NULL) {
        return NULL;
    }
    reader->source = (record_source){fill, free_reader, reader->batch, 0};
    reader->part = *part;
    reader->rows_left = part->summary.rows;
    reader->keys = (field_reader){.part = &reader->part, .sums = &reader->sums.of[SUM_KEY_DATA]};
    reader->values =
        (field_reader){.part = &reader->part, .sums = &reader->sums.of[SUM_VALUE_DATA]};
    reader->file = h5_open(part->path, why);
    if (reader->file != NULL && hdf5_sums_reset(&reader->sums, why) &&
        field_open(&reader->keys, reader->file, KEY_NAMES, part->schema.key, why) &&
        open_values(reader, why)) {
        return &reader->source;
    }
    free_reader(&reader->source);
    return NULL;
}
