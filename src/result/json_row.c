#include "result/json_row.h"

#include <math.h>

#include "base/utf8.h"
#include "record/number_text.h"

static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
static const char hex_digits[] = "0123456789abcdef";
static const char escaped_bytes[] = "\"\\\n\r\t";
static const char escape_letters[] = "\"\\nrt";

bool json_can_hold(mr_bytes text)
{
    return utf8_valid_prefix(text) == text.size;
}

static char *write_escape(char *out, unsigned char byte)
{
    const char *known = memchr(escaped_bytes, byte, sizeof escaped_bytes - 1);
    *out++ = '\\';
    if (known != NULL) {
        *out++ = escape_letters[known - escaped_bytes];
        return out;
    }
    const char code[] = {'u', '0', '0', hex_digits[byte >> 4], hex_digits[byte & 15]};
    memcpy(out, code, sizeof code);
    return out + sizeof code;
}

void json_append_escaped(buffer *out, mr_bytes text)
{
    char *end = buffer_reserve(out, text.size * strlen("\\u0000") + 1);
    if (end == NULL) {
        return;
    }
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte >= ' ' && byte != '"' && byte != '\\') {
            *end++ = (char)byte;
        } else {
            end = write_escape(end, byte);
        }
    }
    out->size = (size_t)(end - out->data);
}

void json_append_base64(buffer *out, mr_bytes bytes)
{
    char *end = buffer_reserve(out, bytes.size / 3 * 4 + 4);
    if (end == NULL) {
        return;
    }
    for (size_t i = 0; i < bytes.size; i += 3) {
        size_t left = bytes.size - i;
        uint32_t group = 0;
        for (size_t j = 0; j < 3; j++) {
            group = group << 8 | (j < left ? (unsigned char)bytes.data[i + j] : 0U);
        }
        for (size_t j = 0; j < 4; j++) {
            *end++ = (char)(j <= left ? base64_digits[group >> (18 - 6 * j) & 63] : '=');
        }
    }
    out->size = (size_t)(end - out->data);
}

void json_append_number(buffer *out, mr_type type, mr_bytes field)
{
    char text[NUMBER_TEXT_SIZE + 1];
    char *end = number_write(text, type, field);
    *end = '\0';
    if (type == MR_DOUBLE && !isfinite(mr_as_double(field))) {
        buffer_printf(out, "\"%s\"", text);
        return;
    }
    buffer_append(out, text, (size_t)(end - text));
    if (type == MR_DOUBLE && strpbrk(text, ".e") == NULL) {
        buffer_append(out, ".0", 2);
    }
}

typedef struct scanner {
    char *next;
    char *end;
} scanner;

static inline bool skip(scanner *in, const char *text)
{
    size_t size = strlen(text);
    if ((size_t)(in->end - in->next) < size || memcmp(in->next, text, size) != 0) {
        return false;
    }
    in->next += size;
    return true;
}

/* Takes one byte and gives its place among `digits`, or -1. */
static int take_digit(scanner *in, const char *digits)
{
    const char *found = in->next < in->end && *in->next != '\0' ? strchr(digits, *in->next) : NULL;
    if (found == NULL) {
        return -1;
    }
    in->next++;
    return (int)(found - digits);
}

static bool take_escape(scanner *in, char *byte)
{
    int known = take_digit(in, escape_letters);
    if (known >= 0) {
        *byte = escaped_bytes[known];
        return true;
    }
    int high = skip(in, "u00") ? take_digit(in, "01") : -1;
    int low = take_digit(in, hex_digits);
    *byte = (char)(high * 16 + low);
    return high >= 0 && low >= 0;
}

static bool take_string(scanner *in, mr_bytes *field)
{
    char *start = in->next;
    char *out = start;
    while (in->next < in->end && *in->next != '"') {
        char byte = *in->next++;
        if (byte == '\\' && !take_escape(in, &byte)) {
            return false;
        }
        *out++ = byte;
    }
    *field = mr_bytes_of(start, (size_t)(out - start));
    return skip(in, "\"");
}

static bool take_base64(scanner *in, mr_bytes *field)
{
    char *start = in->next;
    char *out = start;
    uint32_t bits = 0;
    unsigned count = 0;
    for (int digit; (digit = take_digit(in, base64_digits)) >= 0;) {
        bits = bits << 6 | (uint32_t)digit;
        count += 6;
        if (count >= 8) {
            count -= 8;
            *out++ = (char)(bits >> count);
        }
    }
    *field = mr_bytes_of(start, (size_t)(out - start));
    return skip(in, "\"") || skip(in, "=\"") || skip(in, "==\"");
}

static bool take_number(scanner *in, mr_type type, uint64_t *number)
{
    bool quoted = skip(in, "\"");
    const char *start = in->next;
    while (in->next < in->end && *in->next != ',' && *in->next != '}' && *in->next != '"') {
        in->next++;
    }
    return number_parse(mr_bytes_of(start, (size_t)(in->next - start)), type, number) &&
           (!quoted || skip(in, "\""));
}

/* Starts after the word "key" or "value". */
static bool take_field(scanner *in, mr_type type, uint64_t *number, mr_bytes *field)
{
    if (type_is_number(type)) {
        *field = mr_bytes_of(number, sizeof *number);
        return skip(in, "\":") && take_number(in, type, number);
    }
    bool ok = skip(in, "\":\"") ? take_string(in, field)
                                : skip(in, "_base64\":\"") && take_base64(in, field);
    return ok && (type == MR_BYTES || (type > 0 && field->size == type_width(type)));
}

bool json_parse_row(char *line, size_t size, const result_schema *schema, uint64_t numbers[2],
                    record *row)
{
    scanner in = {line, line + size};
    row->value = mr_no_value();
    return skip(&in, "{\"key") && take_field(&in, schema->key, &numbers[0], &row->key) &&
           (skip(&in, ",\"value") ? take_field(&in, schema->value, &numbers[1], &row->value)
                                  : type_width(schema->value) == 0) &&
           skip(&in, "}") && in.next == in.end;
}
