#include "result/render/spreadsheet.h"

#include <strings.h>

#include "input/parser/csv_quoting.h"

enum {
    LONGEST_CONSTANT = 255
};

static bool starts_with(mr_bytes text, const char *word, size_t size)
{
    return text.size >= size && strncasecmp(text.data, word, size) == 0;
}

static bool starts_with_month(mr_bytes text)
{
    for (const char *month = "janfebmaraprmayjunjulaugsepoctnovdec"; *month != '\0'; month += 3) {
        if (starts_with(text, month, 3)) {
            return true;
        }
    }
    return false;
}

bool spreadsheet_may_convert(mr_bytes text)
{
    if (text.size == 0) {
        return false;
    }
    /* U+F000 and up hold the full-width signs and digits, and the byte order mark. */
    uint8_t first = (uint8_t)text.data[0];
    if (first == 0xef || (first < 0x80 && (unsigned)((first | 0x20) - 'a') >= 26)) {
        return true;
    }
    text = trim_spaces(text);
    if ((text.size == 4 && starts_with(text, "true", 4)) ||
        (text.size == 5 && starts_with(text, "false", 5)) || starts_with(text, "sep=", 4)) {
        return true;
    }
    /* Such as MARCH1, or an amount after a currency sign. */
    for (size_t i = 0; i < text.size; i++) {
        if (is_digit(text.data[i])) {
            return first >= 0x80 || starts_with_month(text);
        }
    }
    return false;
}

void spreadsheet_append_protected(buffer *out, mr_bytes text)
{
    bool fits = text.size <= LONGEST_CONSTANT;
    for (size_t i = 0; fits && i < text.size; i++) {
        fits = (uint8_t)text.data[i] >= ' ';
    }
    if (!fits) {
        buffer_append(out, "'", 1);
        buffer_append(out, text.data, text.size);
        return;
    }
    buffer_append(out, "=", 1);
    csv_append_quoted(out, text);
}
