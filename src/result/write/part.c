#include "result/write/part.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "record/order_check.h"
#include "result/read/merge.h"
#include "result/write/table_writer.h"
#include "result/write/text_writer.h"

enum {
    /* Of the inputs, a part names only the first: a long list in every part would dwarf the rows.
     */
    INPUTS_IN_PART = 100
};

struct part_writer {
    table_writer *table; /* one of these two */
    text_writer *text;
    table_settings settings;
    bool check_order;
    order_check order;
    char *path;
};

void part_summary_encode(const part_summary *summary, buffer *out)
{
    buffer_put_u64(out, summary->rows);
    buffer_put_u64(out, summary->bytes);
    buffer_put_u64(out, summary->checksum);
    buffer_put_u64(out, summary->largest_row);
    buffer_put_u64(out, summary->unordered);
    buffer_put_u64(out, summary->holds_nul);
    buffer_put_u64(out, summary->split);
}

void part_summary_decode(cursor *in, part_summary *summary)
{
    summary->rows = cursor_u64(in);
    summary->bytes = cursor_u64(in);
    summary->checksum = cursor_u64(in);
    summary->largest_row = cursor_u64(in);
    summary->unordered = cursor_u64(in) != 0;
    summary->holds_nul = cursor_u64(in) != 0;
    uint64_t split = cursor_u64(in);
    in->failed |= split > SPLIT_UNKNOWN;
    summary->split = (line_split)min_u64(split, SPLIT_UNKNOWN);
}

storage part_storage(const output_spec *output)
{
    return output->kind == OUTPUT_FOLDER
               ? (storage){output->format, output->layout, output->compress}
               : (storage){FORMAT_HDF5, LAYOUT_PACKED, false};
}

part_writer *part_writer_new(const part_request *request, failure *why)
{
    const output_spec *output = request->output;
    part_writer *writer = array_new(1, sizeof *writer, why);
    if (writer == NULL) {
        return NULL;
    }
    writer->check_order = !request->trust_order && schema_is_sorted(&request->schema);
    writer->settings = (table_settings){
        .schema = request->schema,
        .stored = part_storage(output),
        .lasting = output->kind == OUTPUT_FOLDER,
        .seek_nul = output->format == FORMAT_HDF5 && output->layout == LAYOUT_STRINGS,
    };
    if (writer->settings.stored.format == FORMAT_HDF5) {
        /* Only the last row can tell whether strings will do, so every part starts packed. */
        table_settings packed = writer->settings;
        packed.stored.layout = LAYOUT_PACKED;
        writer->table = table_writer_new(&packed, why);
    } else {
        writer->text = text_writer_new(&request->schema, output->format, true, why);
    }
    if (writer->table == NULL && writer->text == NULL) {
        free(writer);
        return NULL;
    }
    return writer;
}

void part_writer_free(part_writer *writer)
{
    if (writer != NULL) {
        table_writer_free(writer->table);
        text_writer_free(writer->text);
        buffer_free(&writer->order.last_key);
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
              (writer->table != NULL ? table_writer_begin(writer->table, path, why)
                                     : text_writer_begin(writer->text, path, why));
    if (!ok) {
        part_writer_abandon(writer);
    }
    return ok;
}

/* Kept apart, so that the common case needs no stack frame. */
static __attribute__((noinline)) bool add_checked(part_writer *writer, mr_bytes key, mr_bytes value,
                                                  failure *why)
{
    if (writer->check_order &&
        !order_check_add(&writer->order, &writer->settings.schema, key, why)) {
        return false;
    }
    if (writer->table != NULL) {
        return table_writer_add(writer->table, key, value, why);
    }
    return text_writer_add(writer->text, &(record){key, value}, why);
}

bool part_writer_add(part_writer *writer, mr_bytes key, mr_bytes value, failure *why)
{
    return writer->table != NULL && !writer->check_order
               ? table_writer_add(writer->table, key, value, why)
               : add_checked(writer, key, value, why);
}

static bool rewrite_as_strings(part_writer *writer, const provenance *origin, part_summary *summary,
                               failure *why)
{
    const table_settings *settings = &writer->settings;
    part_file packed = {writer->path, settings->schema, settings->stored, *summary};
    char *draft = string_format(why, "%s.strings", writer->path);
    row_stream *rows = merge_inputs(&(merge_input){.part = &packed}, 1, &packed.schema, NULL, why);
    bool ok = draft != NULL && rows != NULL &&
              table_write_all(rows, settings, draft, origin, summary, why);
    row_stream_free(rows);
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

bool part_writer_end(part_writer *writer, const provenance *origin, part_summary *summary,
                     failure *why)
{
    const table_settings *settings = &writer->settings;
    *summary = (part_summary){.unordered = writer->order.broken};
    if (writer->text != NULL) {
        return text_writer_end(writer->text, summary, why);
    }
    provenance brief = origin != NULL ? *origin : (provenance){0};
    brief.inputs = first_inputs(brief.inputs);
    bool wants_strings = settings->stored.layout == LAYOUT_STRINGS &&
                         (settings->schema.key == MR_BYTES || settings->schema.value == MR_BYTES);
    bool ok =
        (brief.inputs != NULL || fail_memory(why)) &&
        table_writer_end(writer->table, &brief, summary, why) &&
        (!wants_strings || summary->holds_nul || rewrite_as_strings(writer, &brief, summary, why));
    json_decref(brief.inputs);
    part_writer_abandon(writer);
    return ok;
}

void part_writer_abandon(part_writer *writer)
{
    if (writer == NULL) {
        return;
    }
    if (writer->table != NULL) {
        table_writer_abandon(writer->table);
    } else {
        text_writer_abandon(writer->text);
    }
}
