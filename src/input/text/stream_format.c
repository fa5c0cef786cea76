#include "input/text/stream_format.h"

#include <unistd.h>

void stream_state_free(void *state)
{
    stream_state *self = state;
    text_stream_free(&self->text);
    record_buffer_free(&self->held);
    buffer_free(&self->boundary_memory);
}

static text_stream *text_of(const file_context *context)
{
    return &((stream_state *)context->state)->text;
}

bool stream_stated_size(const byte_stream *bytes, uint64_t *size, failure *why)
{
    enum {
        HIGHEST_RATIO = 1000
    };
    const input_file *file = bytes->file;
    const codec *found = codec_detect(file->path, byte_stream_head(bytes));
    uint64_t stated = found == &TAR_CODEC ? file->size : 0;
    uint8_t trailer[4];
    if (found == &ZSTD_CODEC) {
        stated = zstd_frame_content_size(byte_stream_head(bytes));
    } else if (found == &GZIP_CODEC && file->size >= sizeof trailer) {
        if (!input_file_read(file, bytes->fd, trailer, sizeof trailer, file->size - sizeof trailer,
                             why)) {
            return false;
        }
        stated = little_endian(trailer, sizeof trailer);
    }
    *size = stated >= file->size ? min_u64(stated, HIGHEST_RATIO * file->size) : 0;
    return true;
}

static bool estimate_unpacked(const byte_stream *bytes, input_file *file, failure *why)
{
    enum {
        USUAL_RATIO = 4
    };
    uint64_t stated = 0;
    bool ok = stream_stated_size(bytes, &stated, why);
    file->expected = stated > 0 ? stated : USUAL_RATIO * file->size;
    return ok;
}

bool stream_could_split(byte_stream *bytes, const input_file *file, failure *why)
{
    text_stream text = {0};
    bool found = false;
    bool cr_lines = false;
    bool could =
        text_stream_init(&text, bytes, why) && byte_stream_open(bytes, file, why) &&
        byte_stream_unpack(bytes, NO_NOTES, why) && byte_stream_next(bytes, &found, why) && found &&
        unpacker_has_one_codec(bytes->unpacker) && text_stream_examine(&text, why) &&
        (text.encoding.name == NULL || (text.encoding.unit > 0 && !file->format->is_table)) &&
        text_stream_has_cr_lines(&text, &cr_lines, why) && !cr_lines;
    text_stream_free(&text);
    byte_stream_close(bytes);
    return could;
}

static bool check_empty(const file_context *context, failure *why)
{
    const char *path = context->file.path;
    if (codec_by_name(path) != NULL) {
        note(context->notes, NOTE_WARNING, path, "%s has no bytes at all, and is read as empty",
             path);
    }
    /* Files under /proc have contents but no size. */
    int fd = context->bytes->fd;
    char byte;
    struct stat status;
    return pread(fd, &byte, 1, 0) <= 0 || fstat(fd, &status) != 0 || status.st_size > 0 ||
           refuse(why, "%s does not tell its size: copy it to a regular file first", path);
}

bool stream_probe(file_context *context, failure *why)
{
    input_file *file = &context->file;
    text_stream *text = text_of(context);
    file->extent = file->expected = file->size;
    file->splitting = file->is_packed ? WHOLE_AS_PACKED : SPLIT_BY_RANGES;
    if (file->is_packed) {
        return estimate_unpacked(context->bytes, file, why);
    }
    return text_stream_init(text, context->bytes, why) && text_stream_examine(text, why) &&
           (file->size > 0 || check_empty(context, why)) &&
           format_check_size(context->format, file->path, false, file->size, why) &&
           text_stream_has_cr_lines(text, &file->cr_lines, why);
}

static bool read_range(file_context *context, byte_range range, failure *why)
{
    return ((stream_state *)context->state)->read_range(context, range, why);
}

/* Reads the open file through, to refuse it if it is damaged. */
static bool verify(file_context *context, failure *why)
{
    stream_state *state = context->state;
    return state->verify != NULL ? state->verify(context, context->range, why)
                                 : text_stream_verify(&state->text, why);
}

static bool add_to_head(void *context, const input_block *block)
{
    buffer *head = context;
    buffer_append(head, block->bytes.data, min_u64(block->bytes.size, MR_HEAD_SIZE));
    buffer_append(head, "\n", block->shape != MR_LINES);
    return head->size < MR_HEAD_SIZE;
}

static bool deliver_head(file_context *context, failure *why)
{
    if (!context->format->takes_heads || !format_is_text(context->format) ||
        context->file.format->is_table) {
        return true;
    }
    buffer head = {0};
    split_request request = {.take = add_to_head, .context = &head};
    file_context start = *context;
    start.to = (delivery){.request = &request, .path = context->to.path};
    bool ok = read_range(&start, (byte_range){0, input_file_length(&context->file)}, why) &&
              buffer_check(&head, why);
    if (ok && head.size > 0) {
        input_block block = {.bytes = mr_bytes_of(head.data, min_u64(head.size, MR_HEAD_SIZE)),
                             .path = context->to.path,
                             .offset = context->range.start,
                             .is_head = true};
        context->to.cancelled = !context->to.request->take(context->to.request->context, &block);
        context->to.finished = context->to.cancelled;
    }
    buffer_free(&head);
    return ok;
}

/* Reads a compressed file or an archive through, to find what --skip-bad-files must leave out.
 * Appends a flag for each file within it, true if that is bad. */
static bool verify_packed(file_context *context, buffer *bad_members, failure *why)
{
    text_stream *text = text_of(context);
    byte_stream *bytes = context->bytes;
    if (!byte_stream_unpack(bytes, context->notes, why)) {
        return false;
    }
    for (bool found = false;;) {
        bool ok = byte_stream_next(bytes, &found, why);
        if (ok && !found) {
            return buffer_check(bad_members, why);
        }
        bool is_bad = !ok || !text_stream_examine(text, why) || !verify(context, why);
        if (is_bad && (!unpacker_can_go_on(bytes->unpacker) ||
                       !format_skip_file(context->format, bytes->path, context->notes, why))) {
            return false;
        }
        buffer_append(bad_members, &is_bad, 1);
    }
}

static bool read_member(file_context *context, failure *why)
{
    text_stream *text = text_of(context);
    delivery *to = &context->to;
    to->path = context->bytes->path;
    to->started = false;
    to->passed += to->end;
    to->end = 0;
    if (!text_stream_examine(text, why) ||
        !text_stream_has_cr_lines(text, &context->file.cr_lines, why)) {
        return false;
    }
    if (!announce_file(context->format, to)) {
        return true;
    }
    bool ok = deliver_head(context, why);
    context->bytes->can_rewind = false;
    return ok && read_range(context, context->range, why);
}

static bool read_members(file_context *context, mr_bytes bad_members, failure *why)
{
    byte_stream *bytes = context->bytes;
    bool ok = byte_stream_unpack(bytes, context->notes, why);
    bool found = true;
    bool read_any = false;
    for (size_t i = 0; ok && !context->to.finished; i++) {
        ok = byte_stream_next(bytes, &found, why);
        if (i < bad_members.size && bad_members.data[i] && unpacker_can_go_on(bytes->unpacker)) {
            ok = ok || format_skip_file(context->format, "", NO_NOTES, why);
        } else if (ok && found) {
            read_any = true;
            ok = read_member(context, why);
        } else {
            break;
        }
    }
    /* It counts as skipped, so that no result is replaced for lack of input. */
    if (ok && !read_any && !context->to.finished) {
        note(context->notes, NOTE_SKIPPED_FILE, context->file.path,
             "skipped a file: %s holds no file to read", context->file.path);
    }
    return ok;
}

static bool read_packed(file_context *context, failure *why)
{
    byte_stream *bytes = context->bytes;
    buffer bad_members = {0};
    bool ok = byte_stream_open(bytes, &context->file, why) &&
              (!context->format->skip_bad_files || verify_packed(context, &bad_members, why));
    if (ok) {
        ok = read_members(context, buffer_bytes(&bad_members), why) &&
             input_file_check_status(&context->file, bytes->fd, why);
    } else if (bytes->unpacker == NULL || !unpacker_needs_memory(bytes->unpacker)) {
        ok = format_skip_file(context->format, context->file.path, context->notes, why);
    }
    buffer_free(&bad_members);
    return ok;
}

static bool read_plain(file_context *context, failure *why)
{
    text_stream *text = text_of(context);
    bool verifies = context->format->skip_bad_files && !context->is_range;
    if (!byte_stream_open(context->bytes, &context->file, why) || !text_stream_examine(text, why) ||
        (verifies && !verify(context, why))) {
        /* Other splits may have counted records of a file that is shared with them. */
        return !context->is_range &&
               format_skip_file(context->format, context->file.path, context->notes, why);
    }
    if (context->range.start == 0 && !announce_file(context->format, &context->to)) {
        return true;
    }
    return deliver_head(context, why) && read_range(context, context->range, why) &&
           input_file_check_status(&context->file, context->bytes->fd, why);
}

static bool sample(file_context *context, bool can_start_midway, failure *why)
{
    byte_range range = context->range;
    uint64_t size = range.end - range.start;
    /* The start of a stream has to stand for all of it. */
    if (context->is_range && input_file_length(&context->file) == UNKNOWN_LENGTH) {
        if (range.start >= SAMPLE_REACH) {
            return true;
        }
        context->sample_blocks *= divide_up(context->file.extent, SAMPLE_REACH);
    }
    if (!can_start_midway) {
        delivery_sample(&context->to, context->is_range ? size : context->file.expected,
                        context->sample_blocks);
    }
    if (context->file.is_packed) {
        return read_members(context, mr_string(""), why);
    }
    bool ok = text_stream_examine(text_of(context), why) && deliver_head(context, why);
    uint64_t stride = size / context->sample_blocks;
    if (!can_start_midway || stride <= SAMPLE_BLOCK_SIZE) {
        return ok && read_range(context, range, why);
    }
    for (uint64_t i = 0; ok && i < context->sample_blocks && !context->to.finished; i++) {
        uint64_t start = range.start + i * stride;
        ok = read_range(context, (byte_range){start, start + SAMPLE_BLOCK_SIZE}, why);
    }
    return ok;
}

bool stream_read(file_context *context, stream_range_fn *read_records, bool positions_are_offsets,
                 failure *why)
{
    const input_file *file = &context->file;
    ((stream_state *)context->state)->read_range = read_records;
    if (!text_stream_init(text_of(context), context->bytes, why)) {
        return false;
    }
    if (context->sample_blocks == 0) {
        return file->is_packed ? read_packed(context, why) : read_plain(context, why);
    }
    return (byte_stream_open(context->bytes, file, why) &&
            sample(context, positions_are_offsets && file->splitting == SPLIT_BY_RANGES, why)) ||
           format_skip_file(context->format, file->path, context->notes, why);
}
