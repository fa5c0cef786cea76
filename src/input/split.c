#include "input/split.h"

#include <inttypes.h>
#include <stdio.h>

void split_header_encode(const split_header *header, buffer *out)
{
    buffer_put_u64(out, header->file_count);
    buffer_put_u64(out, header->range.start);
    buffer_put_u64(out, header->range.end);
    buffer_put_u64(out, header->elements);
    buffer_put_u64(out, header->parser_state);
}

split_header split_header_decode(cursor *in)
{
    split_header header = {.file_count = cursor_count(in)};
    header.range.start = cursor_u64(in);
    header.range.end = cursor_u64(in);
    header.elements = cursor_u32(in);
    header.parser_state = (uint8_t)cursor_u32(in);
    in->failed |= header.file_count == 0 || header.file_count > SPLIT_MOST_FILES ||
                  header.range.start > header.range.end;
    return header;
}

void split_file_encode(const input_file *file, buffer *out)
{
    buffer_put_string(out, file->path);
    buffer_put_u64(out, file->size);
    buffer_put_u64(out, file->fingerprint);
    buffer_put_u64(out, file->oldest);
    buffer_put_u64(out, file->newest - file->oldest);
    buffer_put_u64(out, file->is_packed);
    buffer_put_u64(out, file_format_number(file->format));
    buffer_put_u64(out, file->expected);
    buffer_put_u64(out, file->extent);
    buffer_put_u64(out, file->splitting);
    buffer_put_u64(out, file->element);
    buffer_put_u64(out, file->cr_lines);
    buffer_put_bytes(out, file->findings.size > 0 ? file->findings : mr_string(""));
    buffer_put_u64(out, file->joined.axis);
    buffer_put_u64(out, file->joined.start);
    buffer_put_u64(out, file->joined.length);
    buffer_put_u64(out, file->table);
    buffer_put_u64(out, file->typed_format);
    buffer_put_u64(out, file->is_folder);
    buffer_put_bytes(out, file->index.size > 0 ? file->index : mr_string(""));
}

input_file split_file_decode(cursor *in)
{
    input_file file = {.path = cursor_string(in)};
    file.size = cursor_u64(in);
    file.fingerprint = cursor_u64(in);
    file.oldest = cursor_u64(in);
    file.newest = file.oldest + cursor_u64(in);
    file.is_packed = cursor_u64(in) != 0;
    file.format = file_format_by_number(cursor_u64(in));
    file.expected = cursor_u64(in);
    file.extent = cursor_u64(in);
    file.splitting = (file_splitting)cursor_u32(in);
    file.element = (mr_element)cursor_u32(in);
    file.cr_lines = cursor_u64(in) != 0;
    file.findings = cursor_bytes(in);
    file.joined.axis = cursor_u32(in);
    file.joined.start = cursor_u64(in);
    file.joined.length = cursor_u64(in);
    file.table = cursor_u32(in);
    file.typed_format = (uint8_t)cursor_u32(in);
    file.is_folder = cursor_u64(in) != 0;
    file.index = cursor_bytes(in);
    in->failed |= file.format == NULL;
    return file;
}

const char *split_first_share(mr_bytes split, uint64_t *start, uint64_t *size)
{
    cursor in = cursor_over(split);
    split_header header = split_header_decode(&in);
    input_file first = split_file_decode(&in);
    byte_range range = split_share_of(&header, &first);
    *start = in.failed ? 0 : range.start;
    *size = in.failed ? 0 : range.end - range.start;
    return in.failed ? "" : first.path;
}

void split_describe(mr_bytes split, char *text, size_t text_size)
{
    cursor in = cursor_over(split);
    split_header header = split_header_decode(&in);
    input_file first = split_file_decode(&in);
    if (in.failed) {
        snprintf(text, text_size, "a malformed split");
    } else if (header.file_count > 1) {
        snprintf(text, text_size, "%s and %zu more file%s", first.path, header.file_count - 1,
                 header.file_count > 2 ? "s" : "");
    } else if (first.format->unit == NULL) {
        snprintf(text, text_size, "%s, from %.3g%% of its %s", first.path,
                 100.0 * (double)header.range.start / (double)max_u64(first.extent, 1),
                 first.format->is_table ? "rows" : "dataset");
    } else {
        byte_range range = split_share_of(&header, &first);
        snprintf(text, text_size, "%s, %s %" PRIu64 "-%" PRIu64, first.path, first.format->unit,
                 range.start, range.end);
    }
}
