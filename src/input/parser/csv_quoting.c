#include "input/parser/csv_quoting.h"

#include "input/parser/csv_head.h"

void csv_append_quoted(buffer *out, mr_bytes text)
{
    char *to = buffer_reserve(out, 2 * text.size + 2);
    if (to == NULL) {
        return;
    }
    *to++ = '"';
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        const char *quote = memchr(at, '"', (size_t)(end - at));
        const char *stop = quote != NULL ? quote + 1 : end;
        to = mempcpy(to, at, (size_t)(stop - at));
        *to = '"';
        to += quote != NULL;
        at = stop;
    }
    *to++ = '"';
    out->size = (size_t)(to - out->data);
}

bool csv_looks_like_number(mr_bytes text)
{
    parsed_number number;
    return classify_value(text, NUMBERS_POINT, false, &number) != VALUE_TEXT ||
           (memchr(text.data, ',', text.size) != NULL &&
            classify_value(text, NUMBERS_COMMA, false, &number) != VALUE_TEXT);
}

bool csv_is_identifier(mr_bytes name)
{
    for (size_t i = 0; i < name.size; i++) {
        char byte = name.data[i];
        if ((unsigned)((byte | 0x20) - 'a') >= 26 && byte != '_' && (i == 0 || !is_digit(byte))) {
            return false;
        }
    }
    return name.size > 0;
}

bool csv_header_is_exact(csv_syntax syntax, mr_bytes header, bool is_own_output)
{
    size_t marked = 0;
    size_t bare = 0;
    while (header.data != NULL) {
        mr_bytes name = csv_next_field(syntax, &header);
        bool quoted = csv_strip_quotes(syntax, &name);
        marked += quoted && csv_is_identifier(name);
        bare += !quoted && trim_spaces(name).size > 0;
    }
    return marked == 1 && (bare > 0 || is_own_output);
}
