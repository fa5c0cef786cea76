#include "result/write/hdf5_writer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "hdf5/attribute.h"
#include "result/write/field_writer.h"

struct hdf5_writer {
    uint64_t rows;
    uint64_t largest_row;
    hdf5_settings settings;
    h5_file *file;
    writeback recent;
    size_t field_count;
    field_writer fields[];
};

static bool check_names(const hdf5_writer *writer, failure *why)
{
    json_t *seen = json_object();
    bool ok = true;
    for (size_t i = 0; ok && i < writer->field_count; i++) {
        const field_layout *layout = &writer->fields[i].layout;
        ok = (json_object_get(seen, layout->name) == NULL ||
              refuse(why, "the result would have two columns named %s", layout->field.name)) &&
             (json_object_set_new(seen, layout->name, json_null()) == 0 || fail_memory(why));
    }
    json_decref(seen);
    return ok;
}

hdf5_writer *hdf5_writer_new(const hdf5_settings *settings, failure *why)
{
    size_t count = layout_field_count(&settings->schema);
    hdf5_writer *writer = array_new(1, sizeof *writer + count * sizeof(field_writer), why);
    if (writer == NULL) {
        return NULL;
    }
    writer->settings = *settings;
    writer->field_count = count;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = layout_init(&writer->fields[i].layout, &settings->schema, i, why);
    }
    if (!ok || !check_names(writer, why)) {
        hdf5_writer_free(writer);
        return NULL;
    }
    return writer;
}

void hdf5_writer_abandon(hdf5_writer *writer)
{
    for (size_t i = 0; i < writer->field_count; i++) {
        field_abandon(&writer->fields[i]);
    }
    h5_close(writer->file);
    writer->file = NULL;
}

void hdf5_writer_free(hdf5_writer *writer)
{
    if (writer != NULL) {
        hdf5_writer_abandon(writer);
        for (size_t i = 0; i < writer->field_count; i++) {
            field_writer_free(&writer->fields[i]);
        }
        writeback_free(&writer->recent);
        free(writer);
    }
}

static bool begin_field(hdf5_writer *writer, field_writer *field, failure *why)
{
    return field_begin(field, writer->file, writer->settings.stored, writer->settings.check_nul,
                       why);
}

bool hdf5_writer_begin(hdf5_writer *writer, const char *path, failure *why)
{
    const result_schema *schema = &writer->settings.schema;
    bool is_table = schema_is_table(schema);
    hdf5_writer_abandon(writer);
    writer->rows = 0;
    writer->largest_row = 0;
    writer->file = (is_table ? h5_create_ordered : h5_create)(
        path, writer->settings.is_result ? &writer->recent : NULL, why);
    if (writer->file == NULL) {
        return false;
    }
    h5_expect_datasets(writer->file, layout_dataset_count(schema));
    bool ok = true;
    for (size_t i = 0; ok && i < writer->field_count; i++) {
        layout_reset_sums(&writer->fields[i].layout);
        /* Pairs get values of varying size only once a row has one. */
        bool waits = !is_table && i == 1 && type_width(schema->value) == 0;
        ok = waits || begin_field(writer, &writer->fields[i], why);
    }
    return ok;
}

static bool begin_values_late(hdf5_writer *writer, failure *why)
{
    field_writer *values = &writer->fields[1];
    bool ok = begin_field(writer, values, why) &&
              (writer->rows == 0 || field_begin_marks(values, writer->rows, true, why));
    for (uint64_t i = 0; ok && i < writer->rows; i++) {
        ok = field_add(values, mr_string(""), why);
    }
    return ok;
}

/* For the first value, and for all rows once they are mixed. */
static bool mark_pair(hdf5_writer *writer, bool has_value, failure *why)
{
    field_writer *values = &writer->fields[1];
    if (values->form == FIELD_ABSENT && !begin_values_late(writer, why)) {
        return false;
    }
    if (!has_value && values->marks.file == NULL &&
        !field_begin_marks(values, writer->rows, false, why)) {
        return false;
    }
    return values->marks.file == NULL || field_add_mark(values, !has_value, why);
}

bool hdf5_writer_add(hdf5_writer *writer, mr_bytes key, mr_bytes value, failure *why)
{
    field_writer *values = &writer->fields[1];
    if (writer->settings.schema.value == MR_BYTES) {
        bool has_value = value.data != NULL;
        bool like_the_rest =
            values->marks.file == NULL && has_value == (values->form != FIELD_ABSENT);
        if (!like_the_rest && !mark_pair(writer, has_value, why)) {
            return false;
        }
    }
    writer->rows++;
    writer->largest_row = max_u64(writer->largest_row, key.size + value.size);
    return field_add(&writer->fields[0], key, why) &&
           (values->form == FIELD_ABSENT || field_add(values, value, why));
}

bool hdf5_writer_add_batch(hdf5_writer *writer, const mr_batch *batch, failure *why)
{
    bool ok = true;
    for (size_t i = 0; ok && i < writer->field_count; i++) {
        ok = field_add_column(&writer->fields[i], &batch->columns[i], batch->rows, writer->rows,
                              why);
    }
    writer->rows += batch->rows;
    return ok;
}

/* A dataset is made when it first needs room, so a table's are put in order afterwards. */
static bool end_fields(hdf5_writer *writer, part_summary *summary, failure *why)
{
    bool is_table = schema_is_table(&writer->settings.schema);
    bool ok = true;
    for (size_t i = 0; ok && i < writer->field_count; i++) {
        field_writer *field = &writer->fields[i];
        ok = field_end(field, why) &&
             (!is_table || h5_list_last(writer->file, field->layout.name, why));
        summary->holds_nul |= field->data.holds_nul;
        summary->largest_row += field->largest;
    }
    for (size_t i = 0; ok && i < writer->field_count; i++) {
        field_writer *field = &writer->fields[i];
        ok = field->marks.file == NULL ||
             (column_end(&field->marks, why) &&
              (!is_table || h5_list_last(writer->file, field->layout.marks, why)));
    }
    return ok;
}

static bool write_checksums(const h5_file *file, const result_schema *schema,
                            const uint64_t *field_sums, part_summary *summary, failure *why)
{
    if (!schema_is_table(schema)) {
        summary->checksum = pair_sum_of(field_sums);
        return true;
    }
    buffer sums = {0};
    buffer text = {0};
    for (size_t i = 0; i < schema->table.count; i++) {
        uint64_t sum = column_sum_of(field_sums + i * FIELD_SUMS);
        buffer_append(&sums, &sum, sizeof sum);
        buffer_printf(&text, "%0*" PRIx64, CHECKSUM_DIGITS, sum);
    }
    summary->checksum = hash_bytes(buffer_bytes(&sums), 0);
    bool ok = buffer_check(&sums, why) && buffer_check(&text, why) &&
              attribute_write_text(file, CHECKSUMS_NAME, text.data, true, why);
    buffer_free(&sums);
    buffer_free(&text);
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

bool hdf5_write_manifest(const h5_file *file, const json_t *described, bool is_result, failure *why)
{
    static const char *const shown[] = {"format_version", "job",      "version", "options",
                                        "inputs",         "counters", "order",   "rows"};
    bool ok = write_json(file, "manifest", described, true, why);
    for (size_t i = 0; ok && i < (is_result ? COUNT_OF(shown) : 1); i++) {
        ok = write_json(file, shown[i], json_object_get(described, shown[i]), false, why);
    }
    return ok;
}

bool hdf5_describe(const h5_file *file, const hdf5_settings *settings, const uint64_t *sums,
                   const provenance *origin, part_summary *summary, failure *why)
{
    result_schema schema = settings->schema;
    if (summary->unordered) {
        schema.order = ORDER_CUSTOM;
    }
    json_t *described =
        manifest_start(&schema, settings->stored, settings->is_result ? origin : NULL);
    bool ok = write_checksums(file, &schema, sums, summary, why) &&
              manifest_add_part(described, NULL, summary, why) &&
              hdf5_write_manifest(file, described, settings->is_result, why);
    json_decref(described);
    return ok;
}

bool hdf5_writer_end(hdf5_writer *writer, const provenance *origin, part_summary *summary,
                     failure *why)
{
    *summary = (part_summary){
        .rows = writer->rows, .largest_row = writer->largest_row, .unordered = summary->unordered};
    uint64_t *sums = array_new(writer->field_count, FIELD_SUMS * sizeof *sums, why);
    bool ok = sums != NULL && end_fields(writer, summary, why);
    for (size_t i = 0; ok && i < writer->field_count; i++) {
        layout_get_sums(&writer->fields[i].layout, sums + i * FIELD_SUMS);
    }
    ok = ok && hdf5_describe(writer->file, &writer->settings, sums, origin, summary, why);
    free(sums);
    if (ok) {
        ok = h5_finish(writer->file, &summary->bytes, why);
        writer->file = NULL;
    }
    hdf5_writer_abandon(writer);
    return ok;
}

static void add_pairs(hdf5_writer *writer, const part_merge_request *parts, failure *why)
{
    merge *rows = part_merge(parts, why);
    record row;
    while (rows != NULL && merge_next(rows, &row, why) &&
           hdf5_writer_add(writer, row.key, row.value, why)) {
    }
    merge_close(rows);
}

static void add_batches(hdf5_writer *writer, const part_merge_request *parts, failure *why)
{
    batch_source *rows = part_merge_batches(parts, why);
    const mr_batch *batch = NULL;
    while (rows != NULL && (batch = rows->next(rows, why)) != NULL &&
           hdf5_writer_add_batch(writer, batch, why)) {
    }
    batch_source_free(rows);
}

bool hdf5_write_all(const part_merge_request *parts, const hdf5_settings *settings,
                    const char *path, const provenance *origin, part_summary *summary, failure *why)
{
    hdf5_writer *writer = hdf5_writer_new(settings, why);
    if (writer != NULL && hdf5_writer_begin(writer, path, why)) {
        (schema_is_table(&settings->schema) ? add_batches : add_pairs)(writer, parts, why);
    }
    bool ok =
        writer != NULL && !failure_is_set(why) && hdf5_writer_end(writer, origin, summary, why);
    hdf5_writer_free(writer);
    return ok;
}
