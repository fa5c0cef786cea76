#include "result/write/part_writer.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "record/order_check.h"
#include "record/row_codec.h"
#include "result/read/part_reader.h"
#include "result/write/format_writer.h"
#include "result/write/hdf5_writer.h"

enum {
    /* A part names only the first inputs: a long list in every part would dwarf the rows. */
    INPUTS_IN_PART = 100
};

struct part_writer {
    hdf5_writer *hdf5; /* one of these two */
    format_writer *other;
    part_form form;
    hdf5_settings settings;
    bool check_order;
    order_check order;
    char *path;
    encoded_fields keys;
    encoded_fields values;
    row_decoder *decoder; /* for the records of a table in HDF5 */
};

part_writer *part_writer_new(const part_request *request, failure *why)
{
    const output_spec *output = request->output;
    part_writer *writer = array_new(1, sizeof *writer, why);
    if (writer == NULL) {
        return NULL;
    }
    writer->check_order = !request->trust_order && schema_is_sorted(&request->schema);
    writer->form = part_form_for(output, &request->schema, request->in_sequence);
    writer->settings = (hdf5_settings){
        .schema = request->schema,
        .stored = part_storage(output, writer->form),
        .is_result = output->kind == OUTPUT_FOLDER,
        .check_nul = output->format == FORMAT_HDF5 && output->layout == LAYOUT_STRINGS,
    };
    if (writer->form == PART_ROWS || output->format == FORMAT_HDF5) {
        /* Only the last row can tell whether strings will do, so every part starts packed. */
        hdf5_settings packed = writer->settings;
        packed.stored.layout = LAYOUT_PACKED;
        writer->hdf5 = hdf5_writer_new(&packed, why);
    } else {
        writer_settings settings = {request->schema, part_storage(output, PART_FINAL), output->kind,
                                    writer->form, request->memory};
        writer->other = format_writer_new(&settings, why);
    }
    bool ok = writer->hdf5 != NULL || writer->other != NULL;
    if (writer->hdf5 != NULL && schema_is_table(&request->schema)) {
        writer->decoder = row_decoder_new(&writer->settings.schema.table, why);
        ok = writer->decoder != NULL;
    }
    if (!ok) {
        part_writer_free(writer);
        return NULL;
    }
    return writer;
}

void part_writer_free(part_writer *writer)
{
    if (writer != NULL) {
        hdf5_writer_free(writer->hdf5);
        format_writer_free(writer->other);
        buffer_free(&writer->order.last_key);
        row_decoder_free(writer->decoder);
        encoded_fields_free(&writer->keys);
        encoded_fields_free(&writer->values);
        free(writer->path);
        free(writer);
    }
}

bool part_writer_begin(part_writer *writer, const char *path, failure *why)
{
    writer->order = (order_check){.last_key = writer->order.last_key};
    free(writer->path);
    writer->path = string_copy(path, why);
    bool ok = writer->path != NULL &&
              (writer->hdf5 != NULL ? hdf5_writer_begin(writer->hdf5, path, why)
                                    : writer->other->begin(writer->other, path, why));
    if (!ok) {
        part_writer_abandon(writer);
    }
    return ok;
}

static bool add_decoded(part_writer *writer, failure *why)
{
    const mr_batch *batch = row_decoder_take(writer->decoder, why);
    return batch != NULL && hdf5_writer_add_batch(writer->hdf5, batch, why);
}

/* Kept apart, so that the common case needs no stack frame. */
static __attribute__((noinline)) bool add_checked(part_writer *writer, mr_bytes key, mr_bytes value,
                                                  failure *why)
{
    if (writer->check_order &&
        !order_check_add(&writer->order, &writer->settings.schema, key, why)) {
        return false;
    }
    if (writer->decoder != NULL) {
        return row_decoder_add(writer->decoder, key, value) || add_decoded(writer, why);
    }
    if (writer->hdf5 != NULL) {
        return hdf5_writer_add(writer->hdf5, key, value, why);
    }
    return writer->other->add(writer->other, key, value, why);
}

bool part_writer_add(part_writer *writer, mr_bytes key, mr_bytes value, failure *why)
{
    return writer->hdf5 != NULL && !writer->check_order && writer->decoder == NULL
               ? hdf5_writer_add(writer->hdf5, key, value, why)
               : add_checked(writer, key, value, why);
}

static bool check_batch_order(part_writer *writer, const mr_schema *columns, const mr_batch *batch,
                              failure *why)
{
    if (!writer->check_order || writer->order.broken) {
        return true;
    }
    bool ok = row_encode_keys(&writer->keys, columns, batch->columns, batch->rows, why);
    for (size_t i = 0; ok && i < batch->rows; i++) {
        ok = order_check_add(&writer->order, &writer->settings.schema, writer->keys.rows[i], why);
    }
    return ok;
}

bool part_writer_add_batch(part_writer *writer, const mr_batch *batch, failure *why)
{
    mr_field pair[2];
    mr_schema columns = schema_columns(&writer->settings.schema, pair);
    if (writer->decoder != NULL) {
        return add_decoded(writer, why) && check_batch_order(writer, &columns, batch, why) &&
               hdf5_writer_add_batch(writer->hdf5, batch, why);
    }
    if (writer->other != NULL && writer->other->add_batch != NULL) {
        return check_batch_order(writer, &columns, batch, why) &&
               writer->other->add_batch(writer->other, batch, why);
    }
    bool ok = row_encode_keys(&writer->keys, &columns, batch->columns, batch->rows, why) &&
              row_encode_values(&writer->values, &columns, batch->columns, batch->rows, why);
    for (size_t i = 0; ok && i < batch->rows; i++) {
        ok = part_writer_add(writer, writer->keys.rows[i], writer->values.rows[i], why);
    }
    return ok;
}

static bool rewrite_as_strings(part_writer *writer, const provenance *origin, part_summary *summary,
                               failure *why)
{
    const hdf5_settings *settings = &writer->settings;
    part_file packed = {writer->path, settings->schema, settings->stored, .summary = *summary};
    char *draft = string_format(why, "%s.strings", writer->path);
    part_merge_request rows = {.parts = &packed, .part_count = 1, .schema = packed.schema};
    bool ok = draft != NULL && hdf5_write_all(&rows, settings, draft, origin, summary, why);
    if (ok && rename(draft, writer->path) != 0) {
        ok = fail_errno(why, "cannot write %s", writer->path);
        unlink(draft);
    }
    if (!ok) {
        unlink(writer->path);
    }
    free(draft);
    return ok;
}

static json_t *first_inputs(json_t *inputs)
{
    size_t count = json_array_size(inputs);
    json_t *first = json_array();
    bool ok = true;
    for (size_t i = 0; i < min_u64(count, INPUTS_IN_PART); i++) {
        ok = json_array_append(first, json_array_get(inputs, i)) == 0 && ok;
    }
    if (count > INPUTS_IN_PART) {
        json_t *rest = json_sprintf("... and %zu more in " MANIFEST_NAME, count - INPUTS_IN_PART);
        ok = json_array_append_new(first, rest) == 0 && ok;
    }
    if (!ok) {
        json_decref(first);
        return NULL;
    }
    return first;
}

static bool has_text(const result_schema *schema)
{
    mr_field pair[2];
    mr_schema columns = schema_columns(schema, pair);
    bool found = false;
    for (size_t i = 0; i < columns.count; i++) {
        found |= field_is_variable(&columns.fields[i]);
    }
    return found;
}

bool part_writer_end(part_writer *writer, const provenance *origin, part_summary *summary,
                     failure *why)
{
    const hdf5_settings *settings = &writer->settings;
    *summary = (part_summary){.unordered = writer->order.broken};
    if (writer->other != NULL) {
        bool ok = writer->other->end(writer->other, origin, summary, why);
        summary->form = writer->form;
        return ok;
    }
    provenance brief = origin != NULL ? *origin : (provenance){0};
    brief.inputs = first_inputs(brief.inputs);
    bool wants_strings = settings->stored.layout == LAYOUT_STRINGS && has_text(&settings->schema);
    bool ok =
        (brief.inputs != NULL || fail_memory(why)) &&
        (writer->decoder == NULL || add_decoded(writer, why)) &&
        hdf5_writer_end(writer->hdf5, &brief, summary, why) &&
        (!wants_strings || summary->holds_nul || rewrite_as_strings(writer, &brief, summary, why));
    json_decref(brief.inputs);
    summary->form = writer->form;
    part_writer_abandon(writer);
    return ok;
}

void part_writer_abandon(part_writer *writer)
{
    if (writer == NULL) {
        return;
    }
    if (writer->decoder != NULL) {
        row_decoder_take(writer->decoder, &(failure){0});
    }
    if (writer->hdf5 != NULL) {
        hdf5_writer_abandon(writer->hdf5);
    } else {
        writer->other->abandon(writer->other);
    }
}
