#include "input/split.h"

#include <inttypes.h>
#include <stdio.h>

void split_header_encode(const split_header *header, buffer *out)
{
    buffer_put_u64(out, header->file_count);
    buffer_put_u64(out, header->is_range);
    buffer_put_u64(out, header->range.start);
    buffer_put_u64(out, header->range.end);
    buffer_put_u64(out, header->common);
}

split_header split_header_decode(cursor *in)
{
    split_header header = {.file_count = cursor_count(in)};
    header.is_range = cursor_u64(in) != 0;
    header.range.start = cursor_u64(in);
    header.range.end = cursor_u64(in);
    header.common = (mr_element)cursor_u32(in);
    in->failed |= header.file_count == 0 || header.file_count > SPLIT_MOST_FILES ||
                  header.range.start > header.range.end;
    return header;
}

const char *split_first_share(mr_bytes split, uint64_t *start, uint64_t *size)
{
    cursor in = cursor_over(split);
    split_header header = split_header_decode(&in);
    input_file first = input_file_decode(&in);
    byte_range range = split_share_of(&header, &first);
    *start = in.failed ? 0 : range.start;
    *size = in.failed ? 0 : range.end - range.start;
    return in.failed ? "" : first.path;
}

void split_describe(mr_bytes split, char *text, size_t text_size)
{
    cursor in = cursor_over(split);
    split_header header = split_header_decode(&in);
    input_file first = input_file_decode(&in);
    if (in.failed) {
        snprintf(text, text_size, "a malformed split");
    } else if (header.file_count > 1) {
        snprintf(text, text_size, "%s and %zu more file%s", first.path, header.file_count - 1,
                 header.file_count > 2 ? "s" : "");
    } else if (first.kind == FILE_DATASET) {
        snprintf(text, text_size, "%s, from %.3g%% of its dataset", first.path,
                 100.0 * (double)header.range.start / (double)first.rows);
    } else {
        byte_range range = split_share_of(&header, &first);
        snprintf(text, text_size, "%s, %s %" PRIu64 "-%" PRIu64, first.path,
                 first.kind == FILE_RESULT ? "rows" : "bytes", range.start, range.end);
    }
}
