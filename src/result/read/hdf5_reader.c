/* Reading the rows of one HDF5 file, as records or as batches. */
#include <stdlib.h>

#include "base/array.h"
#include "hdf5/attribute.h"
#include "record/row_codec.h"
#include "result/array/array_rows.h"
#include "result/read/field_reader.h"

enum {
    /* A table is read in steps of several batches, since each call of HDF5 takes microseconds. */
    TABLE_STEP_ROWS = 8 * BATCH_MOST_ROWS,
    TABLE_STEP_BYTES = 1 * MIB,
    LEAST_COLUMN_STEP = 2 * KIB
};

typedef struct hdf5_reader {
    batch_source source;
    part_file part;
    h5_file *file;
    uint64_t rows_left;
    bool checks;        /* it reads all the rows */
    uint64_t *sums;     /* a table's, for each of its columns */
    size_t *wanted;     /* for each column of the batches, its place in `fields` */
    mr_schema schema;   /* of the batches */
    mr_column *columns; /* of the step, and then of the batch within it */
    mr_batch step;
    size_t step_used;
    mr_batch batch;
    size_t field_count;
    field_reader fields[];
} hdf5_reader;

static void free_reader(batch_source *source)
{
    hdf5_reader *reader = (hdf5_reader *)source;
    for (size_t i = 0; i < reader->field_count; i++) {
        field_close(&reader->fields[i]);
    }
    h5_close(reader->file);
    free(reader->sums);
    free(reader->wanted);
    free((void *)reader->schema.fields);
    free(reader->columns);
    free(reader);
}

static bool check_sums(const hdf5_reader *reader, failure *why)
{
    const field_reader *fields = reader->fields;
    if (!schema_is_table(&reader->part.schema)) {
        return part_check_sum(&reader->part, layout_pair_sum(&fields[0].layout, &fields[1].layout),
                              why);
    }
    for (size_t i = 0; i < reader->field_count; i++) {
        if (layout_column_sum(&fields[i].layout) != reader->sums[fields[i].index]) {
            return fail(why, "%s is damaged: the column %s does not match its checksum",
                        reader->part.path, fields[i].layout.field.name);
        }
    }
    return true;
}

/* Reads the same number of rows into each field: at most `count`, and none at the end. */
static bool read_step(hdf5_reader *reader, size_t *count, failure *why)
{
    bool ok = true;
    *count = min_u64(*count, reader->rows_left);
    for (size_t i = 0; ok && *count > 0 && i < reader->field_count; i++) {
        ok = field_limit(&reader->fields[i], count, why);
    }
    for (size_t i = 0; ok && *count > 0 && i < reader->field_count; i++) {
        ok = field_read(&reader->fields[i], *count, why);
    }
    reader->rows_left -= *count;
    return ok && (reader->rows_left > 0 || !reader->checks || check_sums(reader, why));
}

static const mr_batch *next_batch(batch_source *source, failure *why)
{
    hdf5_reader *reader = (hdf5_reader *)source;
    if (reader->step_used == reader->step.rows) {
        size_t count = TABLE_STEP_ROWS;
        bool ok = read_step(reader, &count, why);
        for (size_t i = 0; ok && count > 0 && i < reader->schema.count; i++) {
            ok = field_as_column(&reader->fields[reader->wanted[i]], count, &reader->columns[i],
                                 why);
        }
        if (!ok || count == 0) {
            return NULL;
        }
        reader->step = (mr_batch){&reader->schema, reader->columns, count};
        reader->step_used = 0;
    }
    size_t rows = min_u64(reader->step.rows - reader->step_used, BATCH_MOST_ROWS);
    reader->batch =
        batch_slice(&reader->step, reader->step_used, rows, reader->columns + reader->schema.count);
    reader->step_used += rows;
    return &reader->batch;
}

/* The part's own checksum vouches for those of its columns. */
static bool read_column_sums(hdf5_reader *reader, failure *why)
{
    size_t count = reader->part.schema.table.count;
    buffer text = {0};
    reader->sums = array_new(count, sizeof *reader->sums, why);
    bool ok = reader->sums != NULL && attribute_read_text(reader->file, CHECKSUMS_NAME, &text, why);
    for (size_t i = 0; ok && i < min_u64(count, text.size / CHECKSUM_DIGITS); i++) {
        char digits[CHECKSUM_DIGITS + 1] = "";
        memcpy(digits, text.data + i * CHECKSUM_DIGITS, CHECKSUM_DIGITS);
        reader->sums[i] = strtoull(digits, NULL, 16);
    }
    buffer_free(&text);
    mr_bytes sums = mr_bytes_of(reader->sums, count * sizeof *reader->sums);
    return ok && part_check_sum(&reader->part, hash_bytes(sums, 0), why);
}

static bool open_fields(hdf5_reader *reader, failure *why)
{
    const result_schema *schema = &reader->part.schema;
    bool is_table = schema_is_table(schema);
    /* Keys and values have one checksum between them. */
    bool needs_both = !is_table && reader->checks;
    size_t count = needs_both ? 2 : reader->schema.count;
    size_t bytes = clamp_u64(TABLE_STEP_BYTES / max_u64(count, 1), LEAST_COLUMN_STEP, BATCH_BYTES);
    size_t rows = is_table ? min_u64(TABLE_STEP_ROWS, bytes / sizeof(uint64_t)) : BATCH_ROWS;
    h5_expect_datasets(reader->file, 2 * count);
    bool ok = !is_table || read_column_sums(reader, why);
    for (size_t i = 0; ok && i < count; i++) {
        field_reader *field = &reader->fields[reader->field_count++];
        *field = (field_reader){.part = &reader->part,
                                .index = needs_both ? i : reader->wanted[i],
                                .most_rows = rows,
                                .most_bytes = bytes};
        ok = field_open(field, reader->file, why) &&
             (reader->checks || field_skip(field, reader->part.rows_before, why));
        if (!needs_both) {
            reader->wanted[i] = i;
        }
    }
    return ok;
}

static hdf5_reader *open_reader(const part_file *part, const part_selection *wanted, failure *why)
{
    mr_field pair[2];
    mr_schema all = schema_columns(&part->schema, pair);
    size_t count = wanted->columns != NULL ? wanted->count : all.count;
    hdf5_reader *reader =
        array_new(1, sizeof *reader + max_u64(count, 2) * sizeof(field_reader), why);
    if (reader == NULL) {
        return NULL;
    }
    mr_field *fields = array_new(count, sizeof *fields, why);
    reader->source = (batch_source){next_batch, free_reader};
    reader->part = *part;
    reader->part.rows_before += wanted->first_row;
    reader->rows_left = part->summary.rows - reader->part.rows_before - part->rows_after;
    reader->checks = reader->rows_left == part->summary.rows;
    reader->schema = (mr_schema){fields, count, wanted->columns != NULL ? 0 : all.key_count};
    reader->wanted = array_new(count, sizeof *reader->wanted, why);
    reader->columns = array_new(2 * count, sizeof *reader->columns, why);
    bool ok = fields != NULL && reader->wanted != NULL && reader->columns != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        reader->wanted[i] = wanted->columns != NULL ? wanted->columns[i] : i;
        fields[i] = all.fields[reader->wanted[i]];
    }
    reader->file = ok ? h5_open(part->path, why) : NULL;
    if (reader->file == NULL || !open_fields(reader, why)) {
        free_reader(&reader->source);
        return NULL;
    }
    return reader;
}

batch_source *hdf5_batches_open(const part_file *part, const part_selection *wanted, failure *why)
{
    if (part->schema.is_array) {
        return array_rows_open(part, wanted, why);
    }
    hdf5_reader *reader = open_reader(part, wanted, why);
    return reader != NULL ? &reader->source : NULL;
}

typedef struct hdf5_records {
    record_source source;
    batch_source *rows;
    encoded_fields keys;
    encoded_fields values;
    record batch[BATCH_ROWS];
} hdf5_records;

/* A pair is its own record, so it needs no encoding. */
static bool fill_with_pairs(record_source *source, failure *why)
{
    hdf5_reader *reader = (hdf5_reader *)((hdf5_records *)source)->rows;
    size_t count = BATCH_ROWS;
    bool ok = read_step(reader, &count, why);
    source->count = ok ? count : 0;
    for (size_t i = 0; source->count > 0 && i < reader->field_count; i++) {
        field_as_records(&reader->fields[i], source->batch, count);
    }
    return ok;
}

static bool fill_with_rows(record_source *source, failure *why)
{
    hdf5_records *records = (hdf5_records *)source;
    const mr_batch *batch = records->rows->next(records->rows, why);
    source->count = 0;
    if (batch == NULL ||
        !row_encode_keys(&records->keys, batch->schema, batch->columns, batch->rows, why) ||
        !row_encode_values(&records->values, batch->schema, batch->columns, batch->rows, why)) {
        return !failure_is_set(why);
    }
    for (size_t i = 0; i < batch->rows; i++) {
        source->batch[i] = (record){records->keys.rows[i], records->values.rows[i]};
    }
    source->count = batch->rows;
    return true;
}

static void free_records(record_source *source)
{
    hdf5_records *records = (hdf5_records *)source;
    batch_source_free(records->rows);
    encoded_fields_free(&records->keys);
    encoded_fields_free(&records->values);
    free(records);
}

record_source *hdf5_reader_open(const part_file *part, uint64_t first_row, failure *why)
{
    hdf5_records *records = array_new(1, sizeof *records, why);
    if (records == NULL) {
        return NULL;
    }
    records->source =
        (record_source){schema_is_table(&part->schema) ? fill_with_rows : fill_with_pairs,
                        free_records, records->batch, 0};
    records->rows = hdf5_batches_open(part, &(part_selection){.first_row = first_row}, why);
    if (records->rows == NULL) {
        free_records(&records->source);
        return NULL;
    }
    return &records->source;
}
