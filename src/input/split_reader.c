/* Reading a split: each of its files is opened, checked, and read in full or sampled. */
#include <stdlib.h>

#include "base/array.h"
#include "input/array/arrays.h"
#include "input/split.h"
#include "input/table/result_rows.h"
#include "input/text/source.h"
#include "input/text/splitter.h"

struct split_reader {
    const input_format *format;
    text_stream text;
    record_buffer held;
    buffer boundary_memory;
    region array_memory;
};

/* One file's part in a split. */
typedef struct piece {
    input_file file;
    bool is_range;
    byte_range range;
    uint64_t sample_blocks; /* 0 to read it all */
    mr_element common;
    delivery to;
} piece;

split_reader *split_reader_new(const input_format *format, failure *why)
{
    split_reader *reader = array_new(1, sizeof *reader, why);
    if (reader == NULL || !text_stream_init(&reader->text, format, why)) {
        split_reader_free(reader);
        return NULL;
    }
    reader->format = format;
    return reader;
}

void split_reader_free(split_reader *reader)
{
    if (reader != NULL) {
        text_stream_free(&reader->text);
        record_buffer_free(&reader->held);
        buffer_free(&reader->boundary_memory);
        region_free(&reader->array_memory);
        free(reader);
    }
}

/* All that can find a plain file bad before any of its records goes out. */
static bool open_piece(split_reader *reader, piece *part, failure *why)
{
    text_stream *text = &reader->text;
    bool verify = reader->format->skip_bad_files && !part->is_range && part->sample_blocks == 0;
    return byte_stream_open(&text->bytes, &part->file, why) && text_stream_examine(text, why) &&
           (!verify || text_stream_verify(text, why));
}

static bool read_range(split_reader *reader, piece *part, byte_range range, failure *why)
{
    text_stream *text = &reader->text;
    if (reader->format->read != NULL) {
        return source_run(text, range, &reader->held, &part->to, why);
    }
    bool whole = range.start == 0 && range.end == part->file.size;
    return (whole || boundary_align(text, &range, &reader->boundary_memory, why)) &&
           text_stream_select(text, range.start, range.end, why) &&
           splitter_run(text, part->file.cr_lines, &reader->held, &part->to, why);
}

static bool add_to_head(void *context, const input_block *block)
{
    buffer *head = context;
    buffer_append(head, block->bytes.data, min_u64(block->bytes.size, MR_HEAD_SIZE));
    buffer_append(head, "\n", block->shape != MR_LINES);
    return head->size < MR_HEAD_SIZE;
}

static bool deliver_head(split_reader *reader, piece *part, failure *why)
{
    if (!reader->format->takes_heads || !format_is_text(reader->format)) {
        return true;
    }
    buffer head = {0};
    split_request request = {.take = add_to_head, .context = &head};
    piece start = {.file = part->file, .to = {.request = &request, .path = part->to.path}};
    bool ok = read_range(reader, &start, (byte_range){0, part->file.size}, why) &&
              buffer_check(&head, why);
    if (ok && head.size > 0) {
        input_block block = {.bytes = mr_bytes_of(head.data, min_u64(head.size, MR_HEAD_SIZE)),
                             .path = part->to.path,
                             .offset = part->range.start,
                             .is_head = true};
        part->to.cancelled = !part->to.request->take(part->to.request->context, &block);
        part->to.finished = part->to.cancelled;
    }
    buffer_free(&head);
    return ok;
}

static bool sample_piece(split_reader *reader, piece *part, failure *why)
{
    uint64_t size = part->range.end - part->range.start;
    /* Only where positions are offsets in the file can a reading start midway and agree. */
    if (!part->file.splittable || reader->format->read != NULL) {
        delivery_thin_out(&part->to, part->is_range ? size : part->file.expected,
                          part->sample_blocks);
        return read_range(reader, part, part->range, why);
    }
    uint64_t stride = size / part->sample_blocks;
    if (stride <= SAMPLE_BLOCK_SIZE) {
        return read_range(reader, part, part->range, why);
    }
    for (uint64_t i = 0; i < part->sample_blocks && !part->to.finished; i++) {
        uint64_t start = part->range.start + i * stride;
        if (!read_range(reader, part, (byte_range){start, start + SAMPLE_BLOCK_SIZE}, why)) {
            return false;
        }
    }
    return true;
}

static void drop_note(void *context, note_kind kind, const char *topic, const char *text)
{
    (void)context;
    (void)kind;
    (void)topic;
    (void)text;
}

/* Prepares to read a range of rows or cells, and returns where its notes go. */
static note_sink begin_rows(piece *part)
{
    note_sink notes = part->to.request->notes;
    if (part->sample_blocks > 0) {
        uint64_t weight =
            scale_u64(part->file.expected, part->range.end - part->range.start, part->file.rows);
        delivery_thin_out(&part->to, weight, part->sample_blocks);
        notes.take = drop_note;
    }
    return notes;
}

static bool read_result(split_reader *reader, piece *part, failure *why)
{
    const input_format *format = reader->format;
    note_sink notes = begin_rows(part);
    if (format->skip_bad_files && !rows_verify(&part->file, why)) {
        return format_skip_file(format, part->file.path, notes, why);
    }
    return rows_read(format, &part->file, part->range, &part->to, why);
}

static bool read_dataset(split_reader *reader, piece *part, failure *why)
{
    const input_format *format = reader->format;
    byte_stream *bytes = &reader->text.bytes;
    note_sink notes = begin_rows(part);
    array_request request = {format,       &part->file,           part->range,
                             part->common, &reader->array_memory, NULL};
    bool verify = format->skip_bad_files && !part->is_range;
    if (!byte_stream_open(bytes, &part->file, why) || (verify && !arrays_read(&request, why))) {
        return !part->is_range && format_skip_file(format, part->file.path, notes, why);
    }
    request.to = &part->to;
    return arrays_read(&request, why) && input_file_check_status(&part->file, bytes->fd, why);
}

/* Reads a compressed file or an archive through, to find what --skip-bad-files must leave out.
 * Appends a flag for each file within it, true if that is bad. */
static bool verify_packed(split_reader *reader, note_sink notes, buffer *verdicts, failure *why)
{
    text_stream *text = &reader->text;
    byte_stream *bytes = &text->bytes;
    if (!byte_stream_unpack(bytes, notes, why)) {
        return false;
    }
    for (bool found = false;;) {
        bool ok = byte_stream_next(bytes, &found, why);
        if (ok && !found) {
            return buffer_check(verdicts, why);
        }
        bool is_bad = !ok || !text_stream_examine(text, why) || !text_stream_verify(text, why);
        if (is_bad && (!unpacker_can_go_on(bytes->unpacker) ||
                       !format_skip_file(reader->format, bytes->path, notes, why))) {
            return false;
        }
        buffer_append(verdicts, &is_bad, 1);
    }
}

static bool read_member(split_reader *reader, piece *part, failure *why)
{
    text_stream *text = &reader->text;
    delivery *to = &part->to;
    to->path = text->bytes.path;
    to->started = false;
    to->passed += to->end;
    to->end = 0;
    if (!text_stream_examine(text, why) ||
        !text_stream_has_cr_lines(text, &part->file.cr_lines, why)) {
        return false;
    }
    if (!announce_file(reader->format, to)) {
        return true;
    }
    bool ok = deliver_head(reader, part, why);
    text->bytes.can_rewind = false;
    return ok && read_range(reader, part, part->range, why);
}

static bool read_members(split_reader *reader, piece *part, note_sink notes, mr_bytes verdicts,
                         failure *why)
{
    byte_stream *bytes = &reader->text.bytes;
    bool ok = byte_stream_unpack(bytes, notes, why);
    bool found = true;
    for (size_t i = 0; ok && !part->to.finished; i++) {
        ok = byte_stream_next(bytes, &found, why);
        if (i < verdicts.size && verdicts.data[i] && unpacker_can_go_on(bytes->unpacker)) {
            ok = ok || format_skip_file(reader->format, "", (note_sink){.take = drop_note}, why);
        } else if (ok && found) {
            ok = read_member(reader, part, why);
        } else {
            break;
        }
    }
    return ok;
}

static bool read_packed(split_reader *reader, piece *part, failure *why)
{
    const input_format *format = reader->format;
    byte_stream *bytes = &reader->text.bytes;
    const char *path = part->file.path;
    note_sink notes = part->to.request->notes;
    if (part->sample_blocks > 0) {
        /* The full reading will tell of a file that is skipped. */
        notes.take = drop_note;
        delivery_thin_out(&part->to, part->file.expected, part->sample_blocks);
        return (byte_stream_open(bytes, &part->file, why) &&
                read_members(reader, part, notes, mr_string(""), why)) ||
               format_skip_file(format, path, notes, why);
    }
    buffer verdicts = {0};
    bool ok = byte_stream_open(bytes, &part->file, why) &&
              (!format->skip_bad_files || verify_packed(reader, notes, &verdicts, why));
    if (ok) {
        ok = read_members(reader, part, notes, buffer_bytes(&verdicts), why) &&
             input_file_check_status(&part->file, bytes->fd, why);
    } else if (bytes->unpacker == NULL || !unpacker_needs_memory(bytes->unpacker)) {
        ok = format_skip_file(format, path, notes, why);
    }
    buffer_free(&verdicts);
    return ok;
}

static bool read_piece(split_reader *reader, piece *part, failure *why)
{
    byte_stream *bytes = &reader->text.bytes;
    if (part->file.kind == FILE_DATASET) {
        return read_dataset(reader, part, why);
    }
    if (part->file.kind != FILE_PLAIN) {
        return read_packed(reader, part, why);
    }
    if (part->sample_blocks > 0) {
        /* The full reading will tell of a file that is skipped. */
        return (open_piece(reader, part, why) && deliver_head(reader, part, why) &&
                sample_piece(reader, part, why)) ||
               format_skip_file(reader->format, part->file.path, (note_sink){.take = drop_note},
                                why);
    }
    if (!open_piece(reader, part, why)) {
        /* Other splits may have counted records of a file that is shared with them. */
        return !part->is_range &&
               format_skip_file(reader->format, part->file.path, part->to.request->notes, why);
    }
    if (part->range.start == 0 && !announce_file(reader->format, &part->to)) {
        return true;
    }
    return deliver_head(reader, part, why) && read_range(reader, part, part->range, why) &&
           input_file_check_status(&part->file, bytes->fd, why);
}

/* The expected bytes of all the files that follow. */
static uint64_t total_weight(cursor in, size_t file_count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < file_count; i++) {
        total += input_file_decode(&in).expected;
    }
    return total;
}

/* How many of the blocks to sample lie in the first `passed` bytes. */
static uint64_t blocks_within(uint64_t passed, uint64_t total, uint32_t blocks)
{
    return total > 0 ? (uint64_t)(((__uint128_t)passed * blocks + total - 1) / total) : 0;
}

bool split_reader_read(split_reader *reader, const split_request *request, failure *why)
{
    cursor in = cursor_over(request->split);
    split_header header = split_header_decode(&in);
    uint32_t blocks = request->sample_blocks;
    uint64_t total = blocks > 0 ? total_weight(in, header.file_count) : 0;
    uint64_t passed = 0;
    for (uint64_t i = 0; i < header.file_count && !in.failed; i++) {
        piece part = {
            .file = input_file_decode(&in), .is_range = header.is_range, .common = header.common};
        part.range = split_share_of(&header, &part.file);
        part.sample_blocks = blocks_within(passed + part.file.expected, total, blocks) -
                             blocks_within(passed, total, blocks);
        passed += part.file.expected;
        if (in.failed || (blocks > 0 && part.sample_blocks == 0)) {
            continue;
        }
        part.to = (delivery){
            .request = request,
            .path = part.file.path,
            .first_position = i << POSITION_OFFSET_BITS,
        };
        bool ok = part.file.kind == FILE_RESULT ? read_result(reader, &part, why)
                                                : read_piece(reader, &part, why);
        byte_stream_close(&reader->text.bytes);
        if (!ok || part.to.cancelled) {
            return ok;
        }
    }
    return cursor_check(&in, "a split", why);
}
