#include "graph/fields.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

bool graph_matches(const char *pattern, mr_bytes text)
{
    char copy[256];
    snprintf(copy, sizeof copy, "%.*s", (int)text.size, text.data);
    return fnmatch(pattern, copy, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool is_blank(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static mr_bytes trim(const char *start, const char *end)
{
    while (start < end && is_blank(*start)) {
        start++;
    }
    while (end > start && is_blank(end[-1])) {
        end--;
    }
    return mr_bytes_of(start, (size_t)(end - start));
}

mr_bytes graph_trim(mr_bytes text)
{
    return text.size > 0 ? trim(text.data, text.data + text.size) : text;
}

bool graph_is_data(mr_bytes line)
{
    for (const char *at = line.data; at < line.data + line.size; at++) {
        if (!is_blank(*at) && *at != ',' && *at != ';') {
            return (*at != '#' && *at != '%') || trim(line.data, at).size > 0;
        }
    }
    return false;
}

size_t graph_split(mr_bytes line, char separator, mr_bytes *fields, size_t most)
{
    const char *end = line.data + line.size;
    size_t count = 0;
    for (const char *at = line.data; count < most && at < end; at += at < end) {
        const char *start = at;
        while (at < end && (separator == ' ' ? !is_blank(*at) : *at != separator)) {
            at++;
        }
        fields[count] = trim(start, at);
        count += separator != ' ' || at > start;
    }
    return count;
}

bool graph_parse_count(mr_bytes text, uint64_t *count)
{
    bool ok = text.size > 0 && text.size < 19;
    *count = 0;
    for (size_t i = 0; ok && i < text.size; i++) {
        ok = text.data[i] >= '0' && text.data[i] <= '9';
        *count = *count * 10 + (uint64_t)(text.data[i] - '0');
    }
    return ok;
}

bool graph_parse_integer(mr_bytes text, int64_t *integer)
{
    size_t at = text.size > 1 && (text.data[0] == '-' || text.data[0] == '+');
    int64_t sign = at > 0 && text.data[0] == '-' ? -1 : 1;
    int64_t number = 0;
    bool ok = text.size > 0;
    for (; ok && at < text.size; at++) {
        int64_t digit = text.data[at] - '0';
        ok = digit >= 0 && digit <= 9 && !__builtin_mul_overflow(number, 10, &number) &&
             !__builtin_add_overflow(number, sign * digit, &number);
    }
    *integer = number;
    return ok;
}

bool graph_parse_number(mr_bytes text, double *number)
{
    int64_t integer = 0;
    if (graph_parse_integer(text, &integer)) {
        *number = (double)integer;
        return true;
    }
    char copy[64];
    if (text.size == 0 || text.size >= sizeof copy) {
        return false;
    }
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    char *end = NULL;
    *number = strtod(copy, &end);
    return *end == '\0' && isfinite(*number);
}

mr_bytes graph_field(mr_bytes line, char separator, int column)
{
    mr_bytes fields[GRAPH_MOST_COLUMNS];
    return graph_split(line, separator, fields, (size_t)column + 1) > (size_t)column
               ? fields[column]
               : mr_string("");
}

bool graph_is_number(mr_bytes text)
{
    double unused = 0;
    return graph_parse_number(text, &unused);
}
