#include "result/part.h"

#include <stdlib.h>

#include "base/array.h"
#include "result/text_dialect.h"

part_name part_name_of(size_t index, storage stored)
{
    part_name name;
    file_type_name suffix = file_type_suffix((file_type){stored.format, stored.codec});
    if (stored.is_hadoop) {
        snprintf(name.text, sizeof name.text, "part-%05zu%s", index, strchrnul(suffix.text, '.'));
    } else {
        snprintf(name.text, sizeof name.text, "part-%05zu.%s", index, suffix.text);
    }
    return name;
}

bool part_name_matches(const char *name)
{
    if (strncmp(name, "part-", strlen("part-")) != 0) {
        return false;
    }
    size_t index = strtoull(name + strlen("part-"), NULL, 10);
    for (compression codec = COMPRESSION_NONE; codec <= COMPRESSION_ZSTD; codec++) {
        storage bare = {.format = FORMAT_TEXT, .codec = codec, .is_hadoop = true};
        if (strcmp(name, part_name_of(index, bare).text) == 0) {
            return true;
        }
    }
    file_type type;
    return file_type_of_path(name, &type) == SUFFIX_WRITABLE &&
           strcmp(
               name,
               part_name_of(index, (storage){.format = type.format, .codec = type.codec}).text) ==
               0;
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
    buffer_put_u64(out, summary->form);
    buffer_put_u64(out, summary->needs_exact);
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
    uint64_t form = cursor_u64(in);
    in->failed |= form > PART_ROWS;
    summary->form = (part_form)min_u64(form, PART_ROWS);
    summary->needs_exact = cursor_u64(in) != 0;
}

part_form part_form_for(const output_spec *output, const result_schema *schema, bool in_sequence)
{
    if (output->kind == OUTPUT_FOLDER) {
        return PART_FINAL;
    }
    bool has_columns =
        text_dialect_of(schema, part_storage(output, PART_FINAL), output->kind).has_columns;
    /* Only all the rows together tell whether they are JSON already. */
    bool may_be_json = !has_columns && output->format == FORMAT_JSONL && schema->key == MR_BYTES &&
                       schema->value == MR_NONE;
    if (!OUTPUT_FORMATS[output->format].is_text || may_be_json) {
        return PART_ROWS;
    }
    if (in_sequence || !schema_is_sorted(schema)) {
        return PART_FRAGMENT;
    }
    /* A pair's line costs about as much to copy as to make. And its -0 is no table's key. */
    return has_columns && (schema_is_table(schema) || schema->key != MR_DOUBLE) ? PART_KEYED_LINES
                                                                                : PART_ROWS;
}

storage part_storage(const output_spec *output, part_form form)
{
    if (form == PART_FINAL || form == PART_FRAGMENT) {
        return (storage){output->format, output->layout,      output->compress,
                         output->codec,  output->spreadsheet, output->is_hadoop};
    }
    return (storage){.format = FORMAT_HDF5, .layout = LAYOUT_PACKED};
}
