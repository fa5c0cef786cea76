#include "input/text/text_stream.h"

#include <inttypes.h>

#include "base/array.h"
#include "input/text/unreadable.h"

enum {
    RAW_SIZE = 32 * 1024
};

bool text_stream_init(text_stream *text, byte_stream *bytes, failure *why)
{
    if (text->bytes == NULL && encoding_by_name(bytes->format->encoding, &text->declared, why)) {
        text->bytes = bytes;
    }
    return text->bytes != NULL;
}

static void close_converter(text_stream *text)
{
    if (text->converts_from != NULL) {
        iconv_close(text->converter);
        text->converts_from = NULL;
    }
}

void text_stream_free(text_stream *text)
{
    close_converter(text);
    buffer_free(&text->raw);
}

static bool check_not_wide(const text_stream *text, mr_bytes head, failure *why)
{
    bool is_unnamed = text->bytes->format->encoding == NULL && text->encoding.mark_size == 0;
    const char *wide =
        is_unnamed && format_is_lines(text->bytes->format) ? encoding_guess_wide(head) : NULL;
    return wide == NULL ||
           refuse(why,
                  "%s looks like %s but has no byte-order mark: use --encoding %s, or --encoding "
                  "UTF-8 to keep its bytes",
                  text->bytes->path, wide, wide);
}

bool text_stream_examine(text_stream *text, failure *why)
{
    const input_format *format = text->bytes->format;
    const char *path = text->bytes->path;
    mr_bytes head = byte_stream_head(text->bytes);
    bool is_text = format_is_text(format);
    text->encoding = is_text ? encoding_of_file(head, text->declared) : (encoding){.unit = 1};
    /* Wide characters have bytes that narrow text never has. */
    bool is_narrow = is_text && text->encoding.unit <= 1;
    return (format->read != NULL || unreadable_check_container(path, head, why)) &&
           (!is_narrow || unreadable_check_text(path, head, why)) &&
           (text->bytes->was_compressed || format_takes_whole_files(format) ||
            unreadable_check_name(path, head, !is_narrow, why)) &&
           (!is_narrow || check_not_wide(text, head, why)) &&
           (!is_narrow || unreadable_check_blocks(path, head, why));
}

static bool reset_converter(text_stream *text, failure *why)
{
    const char *name = text->encoding.name;
    if (name != text->converts_from) {
        close_converter(text);
        if (!converter_open(&text->converter, "UTF-8", name, why)) {
            return false;
        }
        text->converts_from = name;
    }
    iconv(text->converter, NULL, NULL, NULL, NULL);
    text->pending = mr_string("");
    return true;
}

bool text_stream_select(text_stream *text, uint64_t start, uint64_t end, failure *why)
{
    byte_stream *bytes = text->bytes;
    size_t mark_size = text->encoding.mark_size;
    if (text->encoding.name != NULL && !reset_converter(text, why)) {
        return false;
    }
    byte_stream_select(bytes, max_u64(start, mark_size), end);
    if (!bytes->file->is_packed) {
        return true;
    }
    char mark[4];
    return byte_stream_read(bytes, mark, mark_size, &mark_size, why);
}

static bool refuse_invalid(const text_stream *text, failure *why)
{
    return refuse(why, "%s is not valid %s at byte %" PRIu64 ": name its encoding with --encoding",
                  text->bytes->path, text->encoding.name, text->bytes->offset - text->pending.size);
}

static bool read_raw(text_stream *text, size_t *got, failure *why)
{
    char *data = buffer_reserve(&text->raw, RAW_SIZE);
    if (data == NULL) {
        return fail_memory(why);
    }
    size_t kept = text->pending.size;
    memmove(data, text->pending.data, kept);
    bool ok = byte_stream_read(text->bytes, data + kept, RAW_SIZE - kept, got, why);
    text->pending = mr_bytes_of(data, kept + *got);
    return ok;
}

static bool convert(text_stream *text, char *data, size_t size, size_t *got, failure *why)
{
    char *out = data;
    for (size_t more = 1; more > 0;) {
        char *in = (char *)text->pending.data;
        bool stopped = iconv(text->converter, &in, &text->pending.size, &out, &size) == (size_t)-1;
        text->pending.data = in;
        if (stopped && errno == E2BIG) {
            *got = (size_t)(out - data);
            return true;
        }
        if (stopped && errno != EINVAL) {
            return refuse_invalid(text, why);
        }
        if (!read_raw(text, &more, why)) {
            return false;
        }
    }
    /* Some converters hold a character back. If it does not fit now, the next call gets it. */
    iconv(text->converter, NULL, NULL, &out, &size);
    *got = (size_t)(out - data);
    return text->pending.size == 0 || refuse_invalid(text, why);
}

bool text_stream_read(text_stream *text, char *data, size_t size, size_t *got, failure *why)
{
    *got = 0;
    return text->encoding.name != NULL ? convert(text, data, size, got, why)
                                       : byte_stream_read(text->bytes, data, size, got, why);
}

bool text_stream_has_cr_lines(text_stream *text, bool *cr_lines, failure *why)
{
    *cr_lines = false;
    if (!format_is_lines(text->bytes->format) ||
        (text->encoding.name == NULL &&
         memchr(text->bytes->head, '\n', text->bytes->head_size) != NULL)) {
        return true;
    }
    if (!text_stream_select(text, 0, UINT64_MAX, why)) {
        return false;
    }
    /* A first line past the limit is refused however it ends. An unpacked file keeps what is read
     * here, so the splitter is left to find an LF that comes later. */
    bool plain = !text->bytes->file->is_packed;
    for (uint64_t seen = 0; (*cr_lines && plain) || seen <= text->bytes->format->size_limit;) {
        char block[RAW_SIZE];
        size_t got = 0;
        if (!text_stream_read(text, block, seen == 0 ? 256 : sizeof block, &got, why)) {
            return false;
        }
        if (got == 0 || memchr(block, '\n', got) != NULL) {
            *cr_lines &= got == 0;
            break;
        }
        *cr_lines = *cr_lines || memchr(block, '\r', got) != NULL;
        seen += got;
    }
    return true;
}

bool text_stream_verify(text_stream *text, failure *why)
{
    if (!text->bytes->file->is_packed && text->encoding.name == NULL) {
        return true;
    }
    text->bytes->can_rewind = false;
    bool ok = text_stream_select(text, 0, UINT64_MAX, why);
    for (size_t got = 1; ok && got > 0;) {
        char block[RAW_SIZE];
        ok = text_stream_read(text, block, sizeof block, &got, why);
    }
    return ok && format_check_size(text->bytes->format, text->bytes->path, true,
                                   text->bytes->offset, why);
}
