#include "result/part.h"

#include <stdlib.h>

#include "base/array.h"

static const char *const part_suffixes[] = {".h5", ".txt", ".jsonl"};

part_name part_name_of(size_t index, output_format format)
{
    part_name name;
    snprintf(name.text, sizeof name.text, "part-%05zu%s", index, part_suffixes[format]);
    return name;
}

bool part_name_matches(const char *name)
{
    if (strncmp(name, "part-", strlen("part-")) != 0) {
        return false;
    }
    size_t index = strtoull(name + strlen("part-"), NULL, 10);
    for (size_t format = 0; format < COUNT_OF(part_suffixes); format++) {
        if (strcmp(name, part_name_of(index, (output_format)format).text) == 0) {
            return true;
        }
    }
    return false;
}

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
