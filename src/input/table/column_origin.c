/* Saying why a column has its type. */
#include <inttypes.h>
#include <stdlib.h>

#include "input/byte_stream.h"
#include "input/format.h"
#include "input/table_input.h"

static bool read_next(void *bytes, char *into, size_t size, size_t *got, failure *why)
{
    return byte_stream_read(bytes, into, size, got, why);
}

/* 0 if this rank cannot tell. */
static uint64_t find_line(const witness *first)
{
    input_format format = {.size_limit = LARGEST_RECORD};
    byte_stream bytes = {.format = &format};
    input_file file = {.path = first->path};
    failure why = {0};
    bool found = true;
    uint64_t line = 0;
    if (byte_stream_open_new(&bytes, &file, &why) &&
        (!file.is_packed ||
         (byte_stream_unpack(&bytes, NO_NOTES, &why) && byte_stream_next(&bytes, &found, &why)))) {
        bytes.can_rewind = false;
        byte_stream_select(&bytes, 0, UINT64_MAX);
        table_source source = {.path = first->path, .context = &bytes, .read = read_next};
        line = found ? table_source_line(&source, first->offset) : 0;
    }
    byte_stream_free(&bytes);
    return line;
}

char *table_column_origin(const table_input *input, const input_table *table, size_t column,
                          failure *why)
{
    const mr_field *field = &table->read.fields[column];
    const column_evidence *seen = table_evidence_find(&table->evidence, field->name);
    if (table_declared_field(&table->options, field->name) != NULL) {
        return string_copy("--types says so", why);
    }
    if (seen->declared.path != NULL && seen->declared.field.type == field->type) {
        return string_format(why, "%s stores it so", seen->declared.path);
    }
    const witness *first = column_witness(seen);
    if (first == NULL) {
        first = &seen->first[field->type == MR_BOOL ? VALUE_BOOL : VALUE_INTEGER];
    }
    if (first->path == NULL) {
        return string_copy(input->is_guess ? "its first rows have no values" : "", why);
    }
    /* That takes a pass over the file, and nobody sees the refusal of a guess. */
    uint64_t line =
        first->line == 0 && input->finds_lines && !input->is_guess ? find_line(first) : first->line;
    return string_format(why, "%s, %s %" PRIu64 ", has \"%s\"", first->path,
                         line > 0 ? "line" : "byte", line > 0 ? line : first->offset, first->value);
}

/* Such as "$5", "(3)", "3-", "12%", "1 200", or "-3" with Unicode's minus sign. */
static bool is_formatted_number(const char *value)
{
    static const char SIGNS[] = "$%()- \xe2\x88\x92\x82\xac\xc2\xa3\xa5";
    static const char DIGITS[] = "0123456789., '\xc2\xa0\xe2\x80\xaf\x99";
    if (strncmp(value, "\xef\xbc", 2) == 0 && (uint8_t)value[2] - 0x90U < 10) {
        return true; /* a full-width digit */
    }
    const char *digits = value + strspn(value, SIGNS);
    const char *rest = digits + strspn(digits, DIGITS);
    return *digits >= '0' && *digits <= '9' && rest[strspn(rest, SIGNS)] == '\0' &&
           value[strspn(value, "0123456789.")] != '\0';
}

/* Such as 31/01/2024 or 31.1.24, whose order as text is not that of the days. */
static bool is_date_with_year_last(const char *value)
{
    for (int part = 0; part < 2; part++) {
        size_t digits = strspn(value, "0123456789");
        if (digits - 1 >= 2 || strspn(value + digits, "/.-") != 1) {
            return false;
        }
        value += digits + 1;
    }
    size_t digits = strspn(value, "0123456789");
    return (digits == 2 || digits == 4) && (value[digits] == '\0' || value[digits] == ' ');
}

static bool is_text_by_values(const input_table *table, const column_evidence *column)
{
    return column->first[VALUE_TEXT].path != NULL && column->declared.path == NULL &&
           table_declared_field(&table->options, column->name) == NULL;
}

bool table_check_order(const table_input *input, const input_table *table, size_t column,
                       failure *why)
{
    const column_evidence *seen =
        table_evidence_find(&table->evidence, table->read.fields[column].name);
    const char *value = seen->first[VALUE_TEXT].value;
    /* Digits with only spaces and marks among them may be a code or a list. */
    bool is_amount = is_formatted_number(value) && value[strspn(value, "0123456789.,' -")] != '\0';
    if (!is_text_by_values(table, seen) || !(is_amount || is_date_with_year_last(value))) {
        return true;
    }
    char *origin = table_column_origin(input, table, column, why);
    if (origin != NULL) {
        failure_set(why, MR_REFUSED, 0,
                    "column '%s' would be ordered as text: %s; write %s, or give --types %s=text",
                    seen->name, origin, is_amount ? "plain numbers" : "dates as YYYY-MM-DD",
                    seen->name);
    }
    free(origin);
    return false;
}

void table_note_text_columns(const input_table *table, note_sink notes)
{
    const size_t *named = (const size_t *)(const void *)table->named.data;
    for (size_t i = 0; i < table->named.size / sizeof *named; i++) {
        const column_evidence *column = &table->evidence.columns[named[i]];
        const witness *text = &column->first[VALUE_TEXT];
        bool is_code = text->value[strspn(text->value, "0123456789")] == '\0';
        if (is_text_by_values(table, column) && !is_code &&
            (column_has_seen(column, VALUE_INTEGER) || column_has_seen(column, VALUE_DOUBLE) ||
             is_formatted_number(text->value) || is_date_with_year_last(text->value))) {
            note(
                notes, NOTE_WARNING, column->name,
                "column '%s' is text, and compares as text, since %s has \"%s\"; if that is meant, "
                "give --types %s=text",
                column->name, text->path, text->value, column->name);
        }
    }
}
