/* A result as an input: its rows as they are, as the text that `cat` prints, or as documents. */
#include <inttypes.h>
#include <stdlib.h>

#include "input/file_format.h"
#include "input/table/result_input.h"
#include "input/text/splitter.h"
#include "result/read/table_pairs.h"
#include "result/render/table_text.h"

typedef struct row_reading {
    const input_format *format;
    const input_file *file;
    result_schema schema;
    delivery *to;
    const char *text_field; /* of documents */
    buffer text;            /* whole records that are yet to go out */
    uint64_t first_row;     /* of those */
    uint64_t progress;
    table_text *lines; /* of a table */
    failure *why;
} row_reading;

/* Whether the order of `cat` takes a merge of the parts, and is the order that map is to see. */
static bool needs_merge(const input_format *format, const result *opened)
{
    result_schema schema = result_get_schema(opened);
    return !format->takes_rows && schema_is_sorted(&schema) && result_part_count(opened) > 1;
}

static bool check_shape(const input_format *format, const result *opened, const char *path,
                        failure *why)
{
    result_schema schema = result_get_schema(opened);
    size_t size = schema_is_raw(&schema) ? type_width(schema.key) + type_width(schema.value) : 0;
    if (format->takes_rows || (size == format->record_size && format->delimiter.size == 0)) {
        return true;
    }
    static const char ADVICE[] = "to read its bytes in another way, save them with millrace cat";
    return size > 0 ? refuse(why, "%s is a result that holds records of %zu bytes: %s", path, size,
                             ADVICE)
                    : refuse(why, "%s is a result that holds lines: %s", path, ADVICE);
}

/* A job's own reader sees only files. A job that reads only results has any other file refused. */
static bool recognise(const input_format *format, const char *path, const mr_bytes *head)
{
    return (format->only_rows && head != NULL) ||
           (format->datasets == NULL && (format->read == NULL || format->takes_rows) &&
            result_input_recognise(path, head));
}

static bool probe(file_context *context, failure *why)
{
    const input_format *format = context->format;
    input_file *file = &context->file;
    mr_bytes head = byte_stream_head(context->bytes);
    if (format->only_rows && !file->is_folder && !result_input_recognise(file->path, &head)) {
        return refuse(why, "%s is not a Millrace result, and this job reads only results",
                      file->path);
    }
    result *opened = result_input_open(file->path, &file->fingerprint, why);
    if (opened == NULL) {
        return result_input_blame(why);
    }
    file->size = file->expected = result_byte_count(opened);
    file->extent = result_row_count(opened);
    file->oldest = file->newest = 0; /* its checksums tell whether it has changed */
    /* Only what one split holds can be skipped as a whole. A document is a file of its own. */
    bool is_whole = needs_merge(format, opened) || format->skip_bad_files ||
                    (!format->takes_rows && result_document_field(opened) != NULL);
    file->splitting = is_whole ? WHOLE_BY_DESIGN : SPLIT_BY_RANGES;
    bool ok = check_shape(format, opened, file->path, why);
    result_close(opened);
    return ok;
}

static result *reopen(const input_file *file, failure *why)
{
    uint64_t fingerprint = 0;
    result *opened = result_input_open(file->path, &fingerprint, why);
    if (opened != NULL &&
        (fingerprint == file->fingerprint || input_file_refuse_changed(file, why))) {
        return opened;
    }
    result_close(opened);
    return NULL;
}

/* Reads all of it, to refuse it if it is damaged. */
static bool verify(const result *opened, failure *why)
{
    bool ok = opened != NULL;
    for (size_t i = 0; ok && i < result_part_count(opened); i++) {
        ok = result_verify_part(opened, i, why);
    }
    return ok || result_input_blame(why);
}

static bool check_fits(const row_reading *state, size_t size, uint64_t row)
{
    return size <= state->format->size_limit ||
           refuse(state->why, "%s: row %" PRIu64 " has a record of %s, and needs --memory %s",
                  state->file->path, row, quantity_show_size(size).text,
                  quantity_memory_for(size).text);
}

static bool pass_row(void *context, const record *row, uint64_t number)
{
    row_reading *state = context;
    uint64_t progress = state->progress;
    state->progress += row->key.size + row->value.size + 1;
    state->to->value = row->value;
    return check_fits(state, max_u64(row->key.size, row->value.size), number) &&
           deliver_at(state->to, row->key, MR_ONE_RECORD, number, progress);
}

/* These return false once no more is wanted, or on a failure. */

static bool flush_text(row_reading *state)
{
    buffer *text = &state->text;
    bool lines = state->format->record_size == 0;
    bool singly =
        lines && (state->to->request->single_records || text->size > state->format->size_limit);
    bool more = buffer_check(text, state->why);
    for (size_t at = 0, size = text->size; more && at < text->size; at += size) {
        char *start = text->data + at;
        if (singly) {
            size = (size_t)((char *)memchr(start, '\n', text->size - at) - start) + 1;
        }
        mr_bytes records = mr_bytes_of(start, lines ? splitter_strip_crs(start, size) : size);
        more = (!singly || check_fits(state, records.size - 1, state->first_row)) &&
               deliver_at(state->to, records, lines ? MR_LINES : MR_FIXED_RECORDS, state->first_row,
                          state->progress + at);
    }
    state->progress += text->size;
    buffer_clear(text);
    return more;
}

static bool print_row(void *context, const record *row, uint64_t number)
{
    row_reading *state = context;
    size_t enough = state->to->stride > 0 ? SAMPLE_BLOCK_SIZE : READ_SIZE;
    /* A large row goes alone, so that a refusal names it. */
    if (row->key.size + row->value.size > enough && !flush_text(state)) {
        return false;
    }
    if (state->text.size == 0) {
        state->first_row = number;
    }
    row_append_text(&state->text, &state->schema, row);
    return (state->text.size < enough && !state->to->request->single_records) || flush_text(state);
}

static bool print_batch(void *context, const mr_batch *batch, uint64_t number)
{
    row_reading *state = context;
    bool more = true;
    for (size_t done = 0; more && done < batch->rows;) {
        state->first_row = number + done;
        size_t count = table_text_rows(state->lines, batch, done, &state->text, state->why);
        more = count > 0 && flush_text(state);
        done += count;
    }
    return more;
}

static bool print_document(void *context, const record *row, uint64_t number)
{
    row_reading *state = context;
    json_t *document = json_loadb(row->value.data, row->value.size, JSON_ALLOW_NUL, NULL);
    char *name = string_format(state->why, "%.*s", (int)row->key.size, row->key.data);
    bool more = name != NULL && (json_is_object(document) ||
                                 refuse(state->why, "%s: the page %s is not a JSON object",
                                        state->file->path, name));
    const json_t *text = json_object_get(document, state->text_field);
    size_t size = json_string_length(text);
    state->to->path = name;
    more = more && announce_file(state->format, state->to);
    if (more && size > 0) {
        buffer_append(&state->text, json_string_value(text), size);
        buffer_append(&state->text, "\n", json_string_value(text)[size - 1] != '\n');
        state->first_row = number;
        state->to->started = false;
        more = flush_text(state);
    }
    state->to->path = state->file->path;
    free(name);
    json_decref(document);
    return more;
}

static part_merge_request all_parts(const result *opened, const row_reading *state)
{
    return result_all_parts(opened, state->format->size_limit, state->to->request->spill_folder);
}

static bool read_pairs(const result *opened, row_range rows, row_reading *state, failure *why)
{
    part_merge_request parts = all_parts(opened, state);
    row_visit_fn *visit = state->format->takes_rows   ? pass_row
                          : state->text_field != NULL ? print_document
                                                      : print_row;
    return needs_merge(state->format, opened) ? result_visit_merged_rows(&parts, visit, state, why)
                                              : result_visit_rows(opened, rows, visit, state, why);
}

static bool read_table_as_pairs(const result *opened, row_range rows, row_reading *state,
                                failure *why)
{
    table_pairs *pairs = table_pairs_new(&state->schema.table, pass_row, state, why);
    bool ok =
        pairs != NULL && result_visit_batches(opened, rows, NULL, 0, table_pairs_visit, pairs, why);
    table_pairs_free(pairs);
    return ok;
}

static bool read_table_as_text(const result *opened, row_range rows, row_reading *state,
                               failure *why)
{
    part_merge_request parts = all_parts(opened, state);
    text_dialect printed =
        text_dialect_of(&state->schema, (storage){.format = FORMAT_TEXT}, OUTPUT_PRINTED);
    table_text lines;
    state->lines = &lines;
    if (rows.first == 0) {
        table_text_header(&state->schema.table, printed, false, &state->text);
    }
    bool ok = table_text_init(&lines, state->schema.table, printed, why) &&
              (needs_merge(state->format, opened)
                   ? result_visit_merged_batches(&parts, print_batch, state, why)
                   : result_visit_batches(opened, rows, NULL, 0, print_batch, state, why));
    table_text_free(&lines);
    state->lines = NULL;
    return ok;
}

static bool read_rows(file_context *context, failure *why)
{
    const input_format *format = context->format;
    const input_file *file = &context->file;
    row_range rows = {context->range.start, context->range.end};
    delivery *to = &context->to;
    result *opened = reopen(file, why);
    if (format->skip_bad_files && !verify(opened, why)) {
        result_close(opened);
        return format_skip_file(format, file->path, context->notes, why);
    }
    file_context_sample_in_order(context);
    if (opened == NULL) {
        return false;
    }
    row_reading state = {
        format, file, result_get_schema(opened), to, result_document_field(opened), .why = why};
    bool is_table = schema_is_table(&state.schema);
    row_origin origin = {is_table ? MR_BYTES : state.schema.key,
                         is_table ? MR_BYTES : state.schema.value,
                         result_get_provenance(opened)->job};
    to->row = format->takes_rows ? &origin : NULL;
    if ((format->takes_rows || state.text_field == NULL) && rows.first == 0) {
        announce_file(format, to);
    }
    bool ok = !is_table            ? read_pairs(opened, rows, &state, why)
              : format->takes_rows ? read_table_as_pairs(opened, rows, &state, why)
                                   : read_table_as_text(opened, rows, &state, why);
    if (ok && !failure_is_set(why) && !to->finished) {
        flush_text(&state);
    }
    buffer_free(&state.text);
    result_close(opened);
    return !failure_is_set(why);
}

const file_format RESULT_FORMAT = {
    .recognise = recognise, .probe = probe, .read = read_rows, .unit = "rows"};
