#include "apps/crawl/percent.h"

#include <ctype.h>

static bool is_unreserved(unsigned char byte)
{
    return byte < 0x80 && (isalnum(byte) || (byte != '\0' && strchr("-._~", byte) != NULL));
}

static bool needs_escape(unsigned char byte)
{
    return byte <= ' ' || byte > '~' || byte == '"' || byte == '<' || byte == '>';
}

static void append_byte(unsigned char byte, bool escaped, buffer *out)
{
    static const char DIGITS[] = "0123456789ABCDEF";
    if (escaped) {
        buffer_append(out, (char[]){'%', DIGITS[byte >> 4], DIGITS[byte & 15]}, 3);
    } else {
        buffer_append(out, &byte, 1);
    }
}

static int digit_value(unsigned char digit)
{
    return isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10;
}

void percent_normalise(mr_bytes text, buffer *out)
{
    const unsigned char *bytes = (const unsigned char *)text.data;
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = bytes[i];
        if (byte == '%' && i + 2 < text.size && isxdigit(bytes[i + 1]) && isxdigit(bytes[i + 2])) {
            byte = (unsigned char)(16 * digit_value(bytes[i + 1]) + digit_value(bytes[i + 2]));
            append_byte(byte, !is_unreserved(byte), out);
            i += 2;
        } else {
            append_byte(byte, byte == '%' || needs_escape(byte), out);
        }
    }
}

void percent_protect(mr_bytes text, buffer *out)
{
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        append_byte(byte, needs_escape(byte), out);
    }
}
