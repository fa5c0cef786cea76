/* Lines, delimited records and records of a fixed size. */
#include <ctype.h>
#include <stdlib.h>

#include "input/text/splitter.h"
#include "input/text/stream_format.h"

bool input_format_check(const input_format *format, failure *why)
{
    if (!format_is_text(format) && (format->delimiter.size > 0 || format->encoding != NULL)) {
        return refuse(why, "%s is for text, and this job reads %s",
                      format->encoding != NULL ? "--encoding" : "--delimiter",
                      format->record_size > 0 ? "records of a fixed size" : "a format of its own");
    }
    if (format->tables != NULL && format->table_test == NULL && format->delimiter.size > 0) {
        return refuse(why, "--delimiter is not for tables: --sep gives what separates fields");
    }
    if (format->record_size > LARGEST_RECORD) {
        return refuse(why, "records of %zu bytes are too large: the most is 1 GiB",
                      format->record_size);
    }
    if (format->record_size > format->size_limit) {
        return refuse(why, "records of %zu bytes need --memory %s", format->record_size,
                      quantity_memory_for(format->record_size).text);
    }
    encoding declared;
    return encoding_by_name(format->encoding, &declared, why);
}

void delimiter_unescape(const char *typed, buffer *out)
{
    static const char LETTERS[] = "nrt0\\";
    static const char MEANINGS[] = "\n\r\t\0\\";
    while (*typed != '\0') {
        char byte = *typed++;
        const char *letter = byte == '\\' && *typed != '\0' ? strchr(LETTERS, *typed) : NULL;
        if (letter != NULL) {
            byte = MEANINGS[letter - LETTERS];
            typed++;
        } else if (byte == '\\' && typed[0] == 'x' && isxdigit((unsigned char)typed[1]) &&
                   isxdigit((unsigned char)typed[2])) {
            byte = (char)strtol((char[]){typed[1], typed[2], '\0'}, NULL, 16);
            typed += 3;
        }
        buffer_append(out, &byte, 1);
    }
}

static bool probe(file_context *context, failure *why)
{
    const encoding *found = &((stream_state *)context->state)->text.encoding;
    bool ok = stream_probe(context, why);
    /* To be skipped as a whole for an invalid byte, a converted file must be in one split. */
    if (!context->file.is_packed && found->name != NULL &&
        (found->unit == 0 || context->format->skip_bad_files)) {
        context->file.splitting = WHOLE_AS_ENCODED;
    }
    return ok;
}

static bool read_range(file_context *context, byte_range range, failure *why)
{
    stream_state *state = context->state;
    bool whole = range.start == 0 && range.end == input_file_length(&context->file);
    return (whole || splitter_align(&state->text, &range, &state->boundary_memory, why)) &&
           text_stream_select(&state->text, range.start, range.end, why) &&
           splitter_run(&state->text, context->file.cr_lines, &state->held, &context->to, why);
}

static bool read_file(file_context *context, failure *why)
{
    return stream_read(context, read_range, true, why);
}

const file_format TEXT_FORMAT = {
    .probe = probe,
    .read = read_file,
    .unit = "bytes",
    .state_size = sizeof(stream_state),
    .free_state = stream_state_free,
};
