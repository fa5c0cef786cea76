#include "result/write/hdf5_writer.h"

#include <stdlib.h>

#include "base/array.h"
#include "hdf5/attribute.h"
#include "hdf5/column.h"
#include "hdf5/string_heap.h"
#include "result/hdf5_layout.h"

typedef enum field_form {
    FIELD_ABSENT,
    FIELD_FIXED,
    FIELD_PACKED,
    FIELD_STRINGS
} field_form;

/* The keys, or the values. */
typedef struct field_writer {
    field_form form;
    uint64_t total; /* the size of all its bytes so far */
    column_writer data;
    column_writer offsets;
    heap_writer heap;
    checksum *const *sums; /* of data and offsets */
} field_writer;

struct hdf5_writer {
    field_writer keys;
    field_writer values;
    column_writer marks; /* in use once rows with and without a value have both come */
    uint64_t rows;
    uint64_t largest_row;
    hdf5_settings settings;
    h5_file *file;
    hdf5_sums sums;
    writeback recent;
};

hdf5_writer *hdf5_writer_new(const hdf5_settings *settings, failure *why)
{
    hdf5_writer *writer = array_new(1, sizeof *writer, why);
    if (writer != NULL) {
        writer->settings = *settings;
        writer->keys.sums = &writer->sums.of[SUM_KEY_DATA];
        writer->values.sums = &writer->sums.of[SUM_VALUE_DATA];
    }
    return writer;
}

static void abandon_field(field_writer *field)
{
    column_abandon(&field->data);
    column_abandon(&field->offsets);
    heap_abandon(&field->heap);
    field->form = FIELD_ABSENT;
}

void hdf5_writer_abandon(hdf5_writer *writer)
{
    abandon_field(&writer->keys);
    abandon_field(&writer->values);
    column_abandon(&writer->marks);
    h5_close(writer->file);
    writer->file = NULL;
}

static void free_field(field_writer *field)
{
    column_writer_free(&field->data);
    column_writer_free(&field->offsets);
    buffer_free(&field->heap.collection);
}

void hdf5_writer_free(hdf5_writer *writer)
{
    if (writer != NULL) {
        hdf5_writer_abandon(writer);
        free_field(&writer->keys);
        free_field(&writer->values);
        column_writer_free(&writer->marks);
        hdf5_sums_free(&writer->sums);
        writeback_free(&writer->recent);
        free(writer);
    }
}

static bool begin_field(hdf5_writer *writer, field_writer *field, field_names names, mr_type type,
                        failure *why)
{
    h5_file *file = writer->file;
    bool compress = writer->settings.stored.compress;
    field->total = 0;
    if (type != MR_BYTES) {
        field->form = FIELD_FIXED;
        return column_begin(&field->data, file, column_shape_of(names.whole, type), compress,
                            field->sums[0], why);
    }
    if (writer->settings.stored.layout == LAYOUT_STRINGS) {
        field->form = FIELD_STRINGS;
        checksum_add(field->sums[1], &field->total, sizeof field->total);
        column_shape refs = {names.whole, CELL_STRING, sizeof(string_ref)};
        return column_begin(&field->data, file, refs, compress, NULL, why);
    }
    field->form = FIELD_PACKED;
    column_shape data = {names.data, CELL_BYTE, 1};
    column_shape offsets = {names.offsets, CELL_UINT64, sizeof(uint64_t)};
    bool ok = h5_make_group(file, names.whole, why) &&
              column_begin(&field->data, file, data, compress, field->sums[0], why) &&
              column_begin(&field->offsets, file, offsets, compress, field->sums[1], why) &&
              column_add(&field->offsets, &field->total, sizeof field->total, why);
    field->data.check_nul = writer->settings.check_nul;
    return ok;
}

bool hdf5_writer_begin(hdf5_writer *writer, const char *path, failure *why)
{
    const result_schema *schema = &writer->settings.schema;
    hdf5_writer_abandon(writer);
    writer->rows = 0;
    writer->largest_row = 0;
    writer->file = h5_create(path, writer->settings.is_result ? &writer->recent : NULL, why);
    return writer->file != NULL && hdf5_sums_reset(&writer->sums, why) &&
           begin_field(writer, &writer->keys, KEY_NAMES, schema->key, why) &&
           (type_width(schema->value) == 0 ||
            begin_field(writer, &writer->values, VALUE_NAMES, schema->value, why));
}

static bool add_string(field_writer *field, mr_bytes text, failure *why)
{
    string_ref ref;
    field->total += text.size;
    checksum_add(field->sums[0], text.data, text.size);
    checksum_add(field->sums[1], &field->total, sizeof field->total);
    return heap_add(&field->heap, field->data.file, text, &ref, why) &&
           column_add(&field->data, &ref, sizeof ref, why);
}

static inline __attribute__((always_inline)) bool add_field(field_writer *field, mr_bytes bytes,
                                                            failure *why)
{
    if (field->form == FIELD_STRINGS) {
        return add_string(field, bytes, why);
    }
    if (field->form == FIELD_PACKED) {
        uint64_t end = field->total += bytes.size;
        if (!column_add(&field->offsets, &end, sizeof end, why)) {
            return false;
        }
    }
    return column_add(&field->data, bytes.data, bytes.size, why);
}

/* Gives the rows so far their marks. */
static bool begin_marks(hdf5_writer *writer, uint8_t mark, failure *why)
{
    bool ok = column_begin(&writer->marks, writer->file, (column_shape){MARKS_NAME, CELL_BYTE, 1},
                           writer->settings.stored.compress, writer->sums.of[SUM_MARKS], why);
    for (uint64_t i = 0; ok && i < writer->rows; i++) {
        ok = column_add(&writer->marks, &mark, 1, why);
    }
    return ok;
}

static bool begin_values_late(hdf5_writer *writer, failure *why)
{
    bool ok = begin_field(writer, &writer->values, VALUE_NAMES, MR_BYTES, why) &&
              (writer->rows == 0 || begin_marks(writer, 0, why));
    for (uint64_t i = 0; ok && i < writer->rows; i++) {
        ok = add_field(&writer->values, mr_string(""), why);
    }
    return ok;
}

/* For the first value, and for all rows once they are mixed. */
static bool mark_row(hdf5_writer *writer, bool has_value, failure *why)
{
    uint8_t mark = has_value;
    if (writer->values.form == FIELD_ABSENT && !begin_values_late(writer, why)) {
        return false;
    }
    if (!has_value && writer->marks.file == NULL && !begin_marks(writer, 1, why)) {
        return false;
    }
    return writer->marks.file == NULL || column_add(&writer->marks, &mark, 1, why);
}

bool hdf5_writer_add(hdf5_writer *writer, mr_bytes key, mr_bytes value, failure *why)
{
    mr_type value_type = writer->settings.schema.value;
    if (value_type == MR_BYTES) {
        bool has_value = value.data != NULL;
        bool like_the_rest =
            writer->marks.file == NULL && has_value == (writer->values.form != FIELD_ABSENT);
        if (!like_the_rest && !mark_row(writer, has_value, why)) {
            return false;
        }
    }
    writer->rows++;
    writer->largest_row = max_u64(writer->largest_row, key.size + value.size);
    return add_field(&writer->keys, key, why) &&
           (writer->values.form == FIELD_ABSENT || add_field(&writer->values, value, why));
}

static bool end_field(hdf5_writer *writer, field_writer *field, part_summary *summary, failure *why)
{
    if (field->form == FIELD_ABSENT) {
        return true;
    }
    bool ok = column_end(&field->data, why) &&
              (field->form != FIELD_PACKED || column_end(&field->offsets, why)) &&
              heap_end(&field->heap, writer->file, why);
    summary->holds_nul |= field->data.holds_nul;
    return ok;
}

static bool write_json(const h5_file *file, const char *name, const json_t *value, bool is_manifest,
                       failure *why)
{
    if (json_is_integer(value)) {
        return attribute_write_int(file, name, json_integer_value(value), why);
    }
    size_t flags = is_manifest ? JSON_COMPACT | JSON_ENSURE_ASCII : 0;
    char *dumped = json_is_string(value) ? NULL : json_dumps(value, flags);
    const char *text = dumped != NULL ? dumped : json_string_value(value);
    bool ok =
        text != NULL ? attribute_write_text(file, name, text, is_manifest, why) : fail_memory(why);
    free(dumped);
    return ok;
}

/* A result repeats the manifest's main members as attributes, for people to read. */
static bool write_manifest(hdf5_writer *writer, const provenance *origin,
                           const part_summary *summary, failure *why)
{
    static const char *const shown[] = {"format_version", "job",      "version", "options",
                                        "inputs",         "counters", "order",   "rows"};
    hdf5_settings settings = writer->settings;
    if (summary->unordered) {
        settings.schema.order = ORDER_CUSTOM;
    }
    json_t *described =
        manifest_start(&settings.schema, settings.stored, settings.is_result ? origin : NULL);
    bool ok = manifest_add_part(described, NULL, summary, why) &&
              write_json(writer->file, "manifest", described, true, why);
    for (size_t i = 0; ok && i < (settings.is_result ? COUNT_OF(shown) : 1); i++) {
        ok = write_json(writer->file, shown[i], json_object_get(described, shown[i]), false, why);
    }
    json_decref(described);
    return ok;
}

bool hdf5_writer_end(hdf5_writer *writer, const provenance *origin, part_summary *summary,
                     failure *why)
{
    *summary = (part_summary){
        .rows = writer->rows, .largest_row = writer->largest_row, .unordered = summary->unordered};
    bool ok = end_field(writer, &writer->keys, summary, why) &&
              end_field(writer, &writer->values, summary, why) &&
              (writer->marks.file == NULL || column_end(&writer->marks, why));
    summary->checksum = hdf5_sums_value(&writer->sums);
    if (ok && write_manifest(writer, origin, summary, why)) {
        ok = h5_finish(writer->file, &summary->bytes, why);
        writer->file = NULL;
    } else {
        ok = false;
    }
    hdf5_writer_abandon(writer);
    return ok;
}

bool hdf5_write_all(merge *rows, const hdf5_settings *settings, const char *path,
                    const provenance *origin, part_summary *summary, failure *why)
{
    hdf5_writer *writer = hdf5_writer_new(settings, why);
    bool ok = writer != NULL && hdf5_writer_begin(writer, path, why);
    for (record row; ok && merge_next(rows, &row, why);) {
        ok = hdf5_writer_add(writer, row.key, row.value, why);
    }
    ok = ok && !failure_is_set(why) && hdf5_writer_end(writer, origin, summary, why);
    hdf5_writer_free(writer);
    return ok;
}
