/* CSV and JSON Lines files, plain or packed. A rank finds a file's layout again before it reads,
 * so that the list of files holds nothing of it. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "input/codec/signature.h"
#include "input/table/table_delivery.h"
#include "input/text/stream_format.h"
#include "result/commit/marker.h"
#include "result/read/reader.h"

typedef struct text_table {
    stream_state stream;
    const table_format *format;
    table_probe probe;
    char *probed_path; /* of the plain file that `probe` describes, or NULL */
} text_table;

static void forget_probe(text_table *self)
{
    table_probe_free(&self->probe);
    self->probe = (table_probe){0};
    free(self->probed_path);
    self->probed_path = NULL;
}

static void free_state(void *state)
{
    forget_probe(state);
    stream_state_free(state);
}

/* The first two visible characters, in any encoding that is wide or like ASCII. */
static void peek_start(mr_bytes head, char start[2])
{
    static const char INVISIBLE[] = " \t\r\n\xef\xbb\xbf\xfe\xff";
    for (size_t at = 0, found = 0; at < head.size && found < 2; at++) {
        if (memchr(INVISIBLE, head.data[at], sizeof INVISIBLE) == NULL) {
            start[found++] = head.data[at];
        }
    }
}

static const table_format *choose_format(const byte_stream *bytes)
{
    char start[2] = {0};
    peek_start(byte_stream_head(bytes), start);
    bool is_json = (start[0] == '{' && (start[1] == '"' || start[1] == '}')) ||
                   (start[0] == '[' && start[1] == '{') ||
                   has_inner_extension(bytes->path, "jsonl ndjson json ");
    return is_json ? &JSONL_FORMAT : &CSV_FORMAT;
}

static bool read_text(void *source, char *into, size_t size, size_t *got, failure *why)
{
    file_context *context = source;
    return (context->to.request == NULL || split_request_check(context->to.request, why)) &&
           text_stream_read(&((text_table *)context->state)->stream.text, into, size, got, why);
}

static bool seek_text(void *source, uint64_t offset, failure *why)
{
    (void)why;
    byte_stream_select(((file_context *)source)->bytes, offset, UINT64_MAX);
    return true;
}

static table_source source_of(file_context *context)
{
    const text_table *self = context->state;
    bool can_seek = !context->file.is_packed && self->stream.text.encoding.name == NULL;
    return (table_source){context->bytes->path, context, read_text, can_seek ? seek_text : NULL,
                          input_file_length(&context->file)};
}

static bool is_own_output(const char *path)
{
    char *folder = path_parent(path, &(failure){0});
    bool is_own = marker_is_set(path) || (folder != NULL && result_recognise(folder));
    free(folder);
    return is_own;
}

static bool run_probe(file_context *context, bool only_layout, failure *why)
{
    text_table *self = context->state;
    table_options options = context->format->tables->options;
    options.is_own_output = is_own_output(context->file.path);
    table_source source = source_of(context);
    /* As when it was listed, only the start of a compressed file is sampled. */
    source.seek = context->file.index.size > 0 ? NULL : source.seek;
    forget_probe(self);
    self->format = choose_format(context->bytes);
    if (options.as_records && self->format != &CSV_FORMAT) {
        return table_refuse_as_records(source.path, why);
    }
    self->probe.only_layout = only_layout;
    return text_stream_select(&self->stream.text, 0, UINT64_MAX, why) &&
           self->format->probe(&options, &source, &self->probe, why);
}

/* To reach the later members of an archive would mean to unpack it. */
static bool probe_first_member(file_context *context, failure *why)
{
    text_table *self = context->state;
    byte_stream *bytes = context->bytes;
    bool found = false;
    bool ok = text_stream_init(&self->stream.text, bytes, why) &&
              byte_stream_unpack(bytes, NO_NOTES, why) && byte_stream_next(bytes, &found, why) &&
              (!found ||
               (text_stream_examine(&self->stream.text, why) && run_probe(context, false, why)));
    if (!ok && why->status == MR_REFUSED && context->format->skip_bad_files) {
        failure_clear(why); /* the scan will tell which members to skip */
        forget_probe(self);
        found = false;
    }
    self->probe.evidence.is_partial = !found || strcmp(bytes->path, context->file.path) != 0;
    return !failure_is_set(why);
}

static bool probe(file_context *context, failure *why)
{
    text_table *self = context->state;
    input_file *file = &context->file;
    forget_probe(self);
    if (!stream_probe(context, why) ||
        !(file->is_packed ? probe_first_member(context, why) : run_probe(context, false, why))) {
        return false;
    }
    if (!file->is_packed && source_of(context).seek == NULL) {
        file->splitting = WHOLE_AS_ENCODED;
    } else if (!file->is_packed && context->format->skip_bad_files) {
        file->splitting = WHOLE_BY_DESIGN; /* only what one split holds can be skipped */
    }
    self->probe.evidence.is_partial |= self->format != NULL && self->format->finds_columns_late;
    return table_evidence_join(context->evidence, &self->probe.evidence, why);
}

/* Leaves the stream at its start. */
static bool find_layout(file_context *context, failure *why)
{
    text_table *self = context->state;
    const input_file *file = &context->file;
    if (self->probed_path == NULL || strcmp(self->probed_path, file->path) != 0) {
        context->bytes->can_rewind = true;
        bool ok = run_probe(context, true, why);
        context->bytes->can_rewind = false;
        if (!ok || (!file->is_packed && !(self->probed_path = string_copy(file->path, why)))) {
            return false;
        }
    }
    return text_stream_select(&self->stream.text, 0, UINT64_MAX, why);
}

static bool prescan_rows(file_context *context, table_request request, bool is_dry, failure *why)
{
    const table_format *format = ((text_table *)context->state)->format;
    table_prescan *prescan = context->to.request->prescan;
    request.options = &context->format->tables->options;
    request.notes = NO_NOTES;
    if (prescan->kind == PRESCAN_STATES) {
        return format->summarize == NULL || format->summarize(&request, &prescan->summary, why);
    }
    request.all_columns |= !table_of(context)->is_bound || context->format->skip_bad_files;
    table_evidence found = {0};
    bool ok = format->scan(&request, &found, why) &&
              (is_dry || table_evidence_join(&prescan->evidence, &found, why));
    table_evidence_free(&found);
    return ok;
}

static bool note_omissions(const file_context *context, uint64_t rows_left_out, failure *why)
{
    const text_table *self = context->state;
    if (context->range.start == 0 && self->probe.title_lines > 0) {
        note(context->notes, NOTE_WARNING, "title",
             "text above a header is left out, such as %" PRIu64 " line%s in %s",
             self->probe.title_lines, self->probe.title_lines > 1 ? "s" : "", context->to.path);
    }
    if (context->range.start == 0) {
        table_note_missing(context, &self->probe.evidence);
        table_note_text_columns(table_of(context), context->notes);
    }
    counters *counts = context->to.request->counts;
    if (rows_left_out == 0 || counts == NULL) {
        return true;
    }
    note(context->notes, NOTE_WARNING, "rows left out",
         "rows of totals, repeated headers and rows of only separators are left out, as in %s; "
         "--keep-empty-rows reads the last as nulls",
         context->to.path);
    return counters_add(counts, "rows_left_out", (int64_t)rows_left_out, why);
}

static bool read_rows(file_context *context, byte_range range, bool is_dry, failure *why)
{
    text_table *self = context->state;
    table_source source = source_of(context);
    if (!find_layout(context, why)) {
        return false;
    }
    table_request request = table_request_for(context);
    request.source = &source;
    request.layout = buffer_bytes(&self->probe.layout);
    request.range.start = range.start;
    request.range.end = source.seek != NULL ? range.end : UINT64_MAX;
    request.notes = is_dry ? NO_NOTES : request.notes;
    if (context->to.request->prescan != NULL) {
        return prescan_rows(context, request, is_dry, why);
    }
    table_delivery to;
    table_sink sink = {table_deliver, &to, 0, table_deliver_record};
    bool ok = table_delivery_open(&to, context, is_dry, why) &&
              (self->format->read(&request, &sink, why) || !failure_is_set(why)) &&
              (is_dry || note_omissions(context, sink.rows_left_out, why));
    table_delivery_close(&to);
    return ok;
}

static bool read_range(file_context *context, byte_range range, failure *why)
{
    return read_rows(context, range, false, why);
}

static bool verify(file_context *context, byte_range range, failure *why)
{
    return read_rows(context, range, true, why);
}

static bool read_file(file_context *context, failure *why)
{
    enum {
        EXACT_SAMPLE_SIZE = 4 * SAMPLE_BLOCK_SIZE
    };
    const input_format *given = context->format;
    bool is_guess = table_request_for(context).guess != NULL;
    /* A file that refutes a guess need not be bad. */
    input_format format = *given;
    format.skip_bad_files &= !is_guess;
    context->format = &format;
    /* Only a guess can start midway. */
    if (context->sample_blocks > 0 && !is_guess && !context->file.is_packed) {
        context->range.end = min_u64(
            context->range.end, context->range.start + context->sample_blocks * EXACT_SAMPLE_SIZE);
    }
    ((text_table *)context->state)->stream.verify = verify;
    bool ok = stream_read(context, read_range, is_guess, why);
    context->format = given;
    return ok;
}

const file_format TEXT_TABLE_FORMAT = {
    .probe = probe,
    .read = read_file,
    .unit = "bytes",
    .is_table = true,
    .state_size = sizeof(text_table),
    .free_state = free_state,
};
