#include "input/text/encoding.h"

#include <ctype.h>

#include "base/array.h"
#include "input/codec/signature.h"

/* UTF-32LE stands before UTF-16LE, whose mark begins its own. */
static const struct {
    mr_bytes mark;
    const char *name;
    size_t unit;
    unsigned high_bytes; /* a hex digit for each of four bytes: 1 for a character's high byte */
} UNICODE[] = {
    {LITERAL_BYTES("\xef\xbb\xbf"), "UTF-8", 1, 0},
    {LITERAL_BYTES("\xff\xfe\0\0"), "UTF-32LE", 4, 0x0111},
    {LITERAL_BYTES("\0\0\xfe\xff"), "UTF-32BE", 4, 0x1110},
    {LITERAL_BYTES("\xff\xfe"), "UTF-16LE", 2, 0x0101},
    {LITERAL_BYTES("\xfe\xff"), "UTF-16BE", 2, 0x1010},
};

/* Spellings that Python or Windows use, and iconv does not know or reads by the host's order. */
static const char *const ALIASES[][2] = {
    {"latin-1", "ISO-8859-1"}, {"utf-8-sig", "UTF-8"}, {"mac-roman", "MACINTOSH"},
    {"utf-16", "UTF-16LE"},    {"utf-32", "UTF-32LE"},
};

static encoding unicode_encoding(size_t index)
{
    return (encoding){.name = index > 0 ? UNICODE[index].name : NULL, .unit = UNICODE[index].unit};
}

/* Ignores case, hyphens and underscores. */
static bool same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "-_");
        b += strspn(b, "-_");
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b)) {
            return false;
        }
        if (*a == '\0') {
            return true;
        }
    }
}

bool converter_open(iconv_t *converter, const char *to, const char *from, failure *why)
{
    *converter = iconv_open(to, from);
    if ((intptr_t)*converter != -1) {
        return true;
    }
    return errno == EINVAL ? refuse(why, "unknown encoding %s (iconv -l lists them)", from)
                           : fail_errno(why, "cannot convert from %s", from);
}

/* True if every byte, alone, is a whole character or none at all. */
static bool is_single_byte(iconv_t converter)
{
    for (int value = 0; value < 256; value++) {
        char byte = (char)value;
        char text[16];
        char *in = &byte;
        char *out = text;
        size_t left = 1;
        size_t room = sizeof text;
        iconv(converter, NULL, NULL, NULL, NULL);
        bool converted = iconv(converter, &in, &left, &out, &room) != (size_t)-1;
        if (converted ? out == text : errno != EILSEQ) {
            return false;
        }
    }
    return true;
}

bool encoding_by_name(const char *name, encoding *found, failure *why)
{
    name = name != NULL ? name : "UTF-8";
    for (size_t i = 0; i < COUNT_OF(ALIASES); i++) {
        name = same_name(name, ALIASES[i][0]) ? ALIASES[i][1] : name;
    }
    for (size_t i = 0; i < COUNT_OF(UNICODE); i++) {
        if (same_name(name, UNICODE[i].name)) {
            *found = unicode_encoding(i);
            return true;
        }
    }
    if (name[0] == '\0') {
        return refuse(why, "--encoding needs a name, such as latin1");
    }
    iconv_t converter;
    if (!converter_open(&converter, "UTF-8", name, why)) {
        return false;
    }
    *found = (encoding){.name = name, .unit = is_single_byte(converter) ? 1 : 0};
    iconv_close(converter);
    return true;
}

encoding encoding_of_file(mr_bytes head, encoding declared)
{
    for (size_t i = 0; i < COUNT_OF(UNICODE); i++) {
        if (bytes_start_with(head, UNICODE[i].mark)) {
            encoding marked = unicode_encoding(i);
            marked.mark_size = UNICODE[i].mark.size;
            return marked;
        }
    }
    return declared;
}

/* Control bytes may alternate with others by chance. Wide text also has wide spaces or line ends,
 * or at the least ASCII characters and no narrow line end. */
static bool has_wide_ascii(mr_bytes head, size_t unit, bool is_big_endian)
{
    bool has_lf = memchr(head.data, '\n', head.size) != NULL;
    for (size_t at = 0; at + unit <= head.size; at += unit) {
        uint32_t code = 0;
        for (size_t i = 0; i < unit; i++) {
            code = code << 8 | (unsigned char)head.data[at + (is_big_endian ? i : unit - 1 - i)];
        }
        if (code < 0x7f && (isspace((int)code) || (code > ' ' && !has_lf))) {
            return true;
        }
    }
    return false;
}

/* The high bytes of the alphabets from Latin to Arabic are ones that narrow text never has. */
const char *encoding_guess_wide(mr_bytes head)
{
    size_t quads = min_u64(head.size / 4, 32);
    size_t low[4] = {0};
    for (size_t i = 0; i < 4 * quads; i++) {
        low[i % 4] += (unsigned char)head.data[i] < '\a';
    }
    unsigned high_bytes = 0;
    for (size_t i = 0; i < 4; i++) {
        if (quads < 2 || (low[i] > quads / 8 && low[i] <= quads * 2 / 3)) {
            return NULL;
        }
        high_bytes = high_bytes << 4 | (low[i] > quads / 2);
    }
    for (size_t i = 1; i < COUNT_OF(UNICODE); i++) {
        if (high_bytes == UNICODE[i].high_bytes &&
            has_wide_ascii(head, UNICODE[i].unit, high_bytes >= 0x1000)) {
            return UNICODE[i].name;
        }
    }
    return NULL;
}

bool encoding_express(encoding target, mr_bytes text, buffer *out, failure *why)
{
    if (target.name == NULL) {
        buffer_append(out, text.data, text.size);
        return buffer_check(out, why);
    }
    size_t room = 4 * text.size;
    char *next = buffer_reserve(out, room);
    iconv_t converter;
    if (!buffer_check(out, why) || !converter_open(&converter, target.name, "UTF-8", why)) {
        return false;
    }
    char *in = (char *)text.data;
    if (iconv(converter, &in, &text.size, &next, &room) == 0) {
        out->size = (size_t)(next - out->data);
    }
    iconv_close(converter);
    return true;
}
