/* Probing a file and reading a split, by handing each file to its format. */
#include <stdlib.h>

#include "input/codec/frame_scan.h"
#include "input/list/seek_index.h"
#include "input/split.h"
#include "input/table/table_test.h"

/* A chunk of a stream has this much before and after its split, since readers look that far. */
#define MARGIN_BEFORE (64 * KIB)
#define MARGIN_AFTER (256 * KIB)
#define TABLE_MARGIN_AFTER (576 * KIB)

struct split_reader {
    byte_stream bytes;
    const file_format *latest; /* whose state this is */
    void *state;
};

split_reader *split_reader_new(const input_format *format, failure *why)
{
    split_reader *reader = array_new(1, sizeof *reader, why);
    if (reader != NULL) {
        reader->bytes.format = format;
    }
    return reader;
}

static void free_state(split_reader *reader)
{
    if (reader->state != NULL && reader->latest->free_state != NULL) {
        reader->latest->free_state(reader->state);
    }
    free(reader->state);
}

void split_reader_free(split_reader *reader)
{
    if (reader != NULL) {
        free_state(reader);
        byte_stream_free(&reader->bytes);
        free(reader);
    }
}

void split_reader_release_memory(split_reader *reader)
{
    if (reader != NULL) {
        seekable_free(&reader->bytes.indexed);
    }
}

/* Completes a context that has its file. */
static bool prepare(split_reader *reader, file_context *context, failure *why)
{
    if (reader->state == NULL || reader->latest != context->file.format) {
        free_state(reader);
        reader->latest = context->file.format;
        reader->state = array_new(1, max_u64(reader->latest->state_size, 1), why);
    }
    context->format = reader->bytes.format;
    context->bytes = &reader->bytes;
    context->state = reader->state;
    return reader->state != NULL;
}

bool split_reader_probe(split_reader *reader, input_file *file, table_evidence *evidence,
                        note_sink notes, failure *why)
{
    byte_stream *bytes = &reader->bytes;
    file_context context = {.file = *file, .notes = notes, .evidence = evidence};
    bool ok = file->is_folder || byte_stream_open_new(bytes, &context.file, why);
    if (ok && !file->is_folder) {
        mr_bytes head = byte_stream_head(bytes);
        context.file.format = file_format_find(bytes->format, file->path, &head);
    }
    ok = ok && (bytes->format->table_test == NULL || table_test_apply(bytes, &context.file, why)) &&
         prepare(reader, &context, why) && context.file.format->probe(&context, why);
    byte_stream_close(bytes);
    *file = context.file;
    return ok;
}

/* The expected bytes of all the files that follow. */
static uint64_t total_weight(cursor in, size_t file_count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < file_count; i++) {
        total += split_file_decode(&in).expected;
    }
    return total;
}

/* How many of the blocks to sample lie in the first `passed` bytes. */
static uint64_t blocks_within(uint64_t passed, uint64_t total, uint32_t blocks)
{
    return total > 0 ? (uint64_t)(((__uint128_t)passed * blocks + total - 1) / total) : 0;
}

/* A reader finds its range's end and goes back, and in a stream that must not mean to start again.
 */
static void prepare_stream(byte_stream *bytes, file_context *part, cursor *in)
{
    enum {
        MOST_HISTORY = 256 * MIB
    };
    bytes->chunk = (stream_chunk){0};
    bytes->history = 0;
    if (in->failed || input_file_length(&part->file) != UNKNOWN_LENGTH) {
        return;
    }
    if (part->is_range) {
        bytes->history =
            part->range.end - part->range.start + min_u64(bytes->format->size_limit, MOST_HISTORY);
    }
    if (part->is_range && in->rest.size >= sizeof bytes->chunk) {
        size_t size = in->rest.size - sizeof bytes->chunk;
        memcpy(&bytes->chunk, in->rest.data + size, sizeof bytes->chunk);
        bytes->chunk.bytes = mr_bytes_of(in->rest.data, size);
    }
    if (part->range.end == part->file.extent && part->sample_blocks == 0) {
        part->range.end = UNKNOWN_LENGTH;
    }
}

bool split_reader_add_chunk(split_reader *reader, buffer *split, const atomic_bool *cancelled,
                            failure *why)
{
    byte_stream *bytes = &reader->bytes;
    cursor in = cursor_over(buffer_bytes(split));
    byte_range range = split_header_decode(&in).range;
    stream_chunk chunk = {.offset = range.start - min_u64(range.start, MARGIN_BEFORE)};
    size_t size = range.end - chunk.offset +
                  (bytes->format->tables != NULL ? TABLE_MARGIN_AFTER : MARGIN_AFTER);
    char *room = buffer_reserve(split, size + sizeof chunk);
    if (room == NULL) {
        return fail_memory(why);
    }
    in = cursor_over(buffer_bytes(split));
    split_header_decode(&in);
    input_file file = split_file_decode(&in);
    size_t got = 0;
    bytes->cancelled = cancelled;
    bool ok = cursor_check(&in, "a split", why) && byte_stream_open(bytes, &file, why) &&
              byte_stream_read_at(bytes, room, size, chunk.offset, &got, why) &&
              input_file_check_status(&file, bytes->fd, why);
    byte_stream_close(bytes);
    chunk.is_last = got < size;
    split->size += got;
    buffer_append(split, &chunk, sizeof chunk);
    return ok;
}

bool split_reader_read(split_reader *reader, const split_request *request, failure *why)
{
    cursor in = cursor_over(request->split);
    split_header header = split_header_decode(&in);
    uint32_t blocks = request->sample_blocks;
    uint64_t total = blocks > 0 ? total_weight(in, header.file_count) : 0;
    uint64_t passed = 0;
    reader->bytes.cancelled = request->cancelled;
    for (uint64_t i = 0; i < header.file_count && !in.failed; i++) {
        file_context part = {
            .file = split_file_decode(&in),
            .notes = blocks > 0 ? NO_NOTES : request->notes, /* the full reading gives them */
            .is_range = header.range.end > 0,
            .elements = header.elements,
            .parser_state = header.parser_state,
        };
        part.range = split_share_of(&header, &part.file);
        part.sample_blocks = blocks_within(passed + part.file.expected, total, blocks) -
                             blocks_within(passed, total, blocks);
        passed += part.file.expected;
        if (in.failed || (blocks > 0 && part.sample_blocks == 0) ||
            (request->prescan != NULL && !part.file.format->is_table)) {
            continue;
        }
        prepare_stream(&reader->bytes, &part, &in);
        part.to = (delivery){
            .request = request,
            .path = part.file.path,
            .table = part.file.table,
            .first_position = i << POSITION_OFFSET_BITS,
        };
        bool ok = prepare(reader, &part, why) && part.file.format->read(&part, why);
        byte_stream_close(&reader->bytes);
        if (!ok || part.to.cancelled) {
            return ok;
        }
    }
    return cursor_check(&in, "a split", why);
}

static bool scan_frames(byte_stream *bytes, const split_request *request, buffer *out, failure *why)
{
    cursor in = cursor_over(request->split);
    split_header header = split_header_decode(&in);
    input_file file = split_file_decode(&in);
    byte_range range = split_share_of(&header, &file);
    bytes->cancelled = request->cancelled;
    bool ok = cursor_check(&in, "a split", why) && byte_stream_open(bytes, &file, why);
    if (ok) {
        stored_file stored = byte_stream_stored(bytes);
        frame_span span;
        ok = frame_scan(&stored, range.start, range.end, &span, why);
        buffer_append(out, &span, sizeof span);
    }
    byte_stream_close(bytes);
    return ok && buffer_check(out, why);
}

bool split_reader_prescan(split_reader *reader, split_request request, prescan_kind kind,
                          buffer *out, failure *why)
{
    if (kind == PRESCAN_FRAMES) {
        return scan_frames(&reader->bytes, &request, out, why);
    }
    table_prescan prescan = {.kind = kind};
    request.prescan = &prescan;
    cursor in = cursor_over(request.split);
    bool is_range = split_header_decode(&in).range.end > 0;
    bool ok = (kind == PRESCAN_STATES && !is_range) || split_reader_read(reader, &request, why);
    if (kind == PRESCAN_STATES) {
        buffer_append(out, &prescan.summary, sizeof prescan.summary);
    } else {
        table_evidence_encode(&prescan.evidence, out);
    }
    table_evidence_free(&prescan.evidence);
    return ok && buffer_check(out, why);
}
