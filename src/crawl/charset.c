#include "crawl/charset.h"

#include <ctype.h>
#include <pthread.h>
#include <strings.h>
#include <utf8proc.h>

#include "base/array.h"
#include "input/encoding.h"

#define REPLACEMENT "\xEF\xBF\xBD"
#define FALLBACK "WINDOWS-1252"

enum {
    META_REACH = 4096,
    LONGEST_CHARACTER = 4
};

typedef struct label {
    char text[40];
} label;

/* What follows "charset=" in a Content-Type or a tag, or "". */
static label find_label(const char *text)
{
    label found = {""};
    const char *at = strcasestr(text, "charset");
    at = at != NULL ? at + strlen("charset") : "";
    at += strspn(at, " \t\r\n");
    if (*at == '=') {
        at += strspn(at, "= \t\r\n\"'");
        for (size_t i = 0; i + 1 < sizeof found.text &&
                           (isalnum((unsigned char)at[i]) || at[i] == '-' || at[i] == '_');
             i++) {
            found.text[i] = at[i];
        }
    }
    return found;
}

static label find_meta_label(mr_bytes body)
{
    char head[META_REACH + 1] = "";
    memcpy(head, body.data, min_u64(body.size, META_REACH));
    label found = {""};
    for (char *tag = strchr(head, '<'); tag != NULL && found.text[0] == '\0';) {
        char *end = strstr(tag, strncmp(tag, "<!--", 4) == 0 ? "-->" : ">");
        if (end == NULL) {
            break;
        }
        *end = '\0';
        found = strncasecmp(tag, "<meta", 5) == 0 ? find_label(tag) : found;
        tag = strchr(end + 1, '<');
    }
    /* A tag that could be read as ASCII is not in UTF-16, whatever it says. */
    return strncasecmp(found.text, "utf-16", 6) == 0 ? (label){"utf-8"} : found;
}

/* On the web these names stand for larger sets than they do for iconv. */
static const char *name_for_iconv(const char *name)
{
    static const char *const wider[][2] = {
        {"iso-8859-1", FALLBACK}, {"latin1", FALLBACK},    {"us-ascii", FALLBACK},
        {"ascii", FALLBACK},      {"gb2312", "GB18030"},   {"gbk", "GB18030"},
        {"shift_jis", "CP932"},   {"euc-kr", "CP949"},     {"ks_c_5601-1987", "CP949"},
        {"utf-16", "UTF-16LE"},   {"iso-8859-9", "CP1254"}};
    for (size_t i = 0; i < COUNT_OF(wider); i++) {
        if (strcasecmp(name, wider[i][0]) == 0) {
            return wider[i][1];
        }
    }
    return name;
}

/* Whether these eight bytes are all printable ASCII, as most of a page is. */
static bool is_plain_word(const char *bytes)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t word = (uint64_t)mr_as_int(mr_bytes_of(bytes, sizeof word));
    return ((word | (word - ' ' * ones)) & (0x80 * ones)) == 0;
}

/* How many bytes at the start need no change. */
static size_t clean_size(const char *text, size_t size)
{
    size_t at = 0;
    while (at < size) {
        unsigned char byte = (unsigned char)text[at];
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t step = byte >= ' ' || byte == '\n' || byte == '\t';
        if (size - at >= sizeof(uint64_t) && is_plain_word(text + at)) {
            step = sizeof(uint64_t);
        } else if (byte >= 0x80) {
            step = utf8proc_iterate((const utf8proc_uint8_t *)text + at,
                                    (utf8proc_ssize_t)(size - at), &code);
        }
        if (step <= 0) {
            break;
        }
        at += (size_t)step;
    }
    return at;
}

/* Returns whether it was UTF-8, but for a last character that a limit may have cut. */
static bool append_cleaned(mr_bytes text, buffer *out)
{
    bool valid = true;
    bool seems_cut = false;
    for (size_t at = 0; at < text.size; at++) {
        size_t size = clean_size(text.data + at, text.size - at);
        buffer_append(out, text.data + at, size);
        at += size;
        if (at == text.size) {
            break;
        }
        unsigned char byte = (unsigned char)text.data[at];
        if (byte >= 0x80) {
            seems_cut = text.size - at < LONGEST_CHARACTER && (byte >= 0xC2 || seems_cut) &&
                        (unsigned char)text.data[text.size - 1] >= 0x80;
            valid &= seems_cut;
            buffer_append(out, REPLACEMENT, strlen(REPLACEMENT));
        } else if (byte != '\r' || at + 1 == text.size || text.data[at + 1] != '\n') {
            buffer_append(out, byte == '\r' ? "\n" : " ", 1);
        }
    }
    return valid;
}

/* glibc loads and unloads its converters under a lock that ThreadSanitizer cannot see. */
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static bool open_converter(iconv_t *converter, const char *name)
{
    failure unknown = {0};
    pthread_mutex_lock(&loading);
    bool ok = converter_open(converter, "UTF-8", name_for_iconv(name), &unknown);
    pthread_mutex_unlock(&loading);
    return ok;
}

static void close_converter(iconv_t converter)
{
    pthread_mutex_lock(&loading);
    iconv_close(converter);
    pthread_mutex_unlock(&loading);
}

/* Some converters keep a letter until they have seen whether an accent follows. */
static void append_held_back(iconv_t converter, buffer *out)
{
    char held[4 * LONGEST_CHARACTER];
    char *end = held;
    size_t room = sizeof held;
    iconv(converter, NULL, NULL, &end, &room);
    buffer_append(out, held, sizeof held - room);
}

/* False if there is no such encoding. */
static bool convert(mr_bytes body, const char *name, buffer *out)
{
    if (strcasecmp(name, "utf-8") == 0) {
        append_cleaned(body, out);
        return true;
    }
    iconv_t converter;
    if (name[0] == '\0' || !open_converter(&converter, name)) {
        return false;
    }
    buffer converted = {0};
    char *in = (char *)body.data;
    size_t unit = strncasecmp(name, "utf-16", 6) == 0 ? 2 : 1;
    for (size_t left = body.size; left > 0 && !converted.failed;) {
        char block[16384];
        char *end = block;
        size_t room = sizeof block;
        bool stuck = iconv(converter, &in, &left, &end, &room) == (size_t)-1 && errno != E2BIG;
        buffer_append(&converted, block, sizeof block - room);
        if (stuck) {
            size_t skipped = min_u64(unit, left);
            buffer_append(&converted, REPLACEMENT, strlen(REPLACEMENT));
            in += skipped;
            left -= skipped;
        }
    }
    append_held_back(converter, &converted);
    close_converter(converter);
    append_cleaned(buffer_bytes(&converted), out);
    out->failed |= converted.failed;
    buffer_free(&converted);
    return true;
}

void charset_decode(mr_bytes body, const char *content_type, bool is_html, buffer *out)
{
    encoding marked = encoding_of_file(body, (encoding){0});
    body = mr_bytes_of(body.data + marked.mark_size, body.size - marked.mark_size);
    if ((marked.mark_size > 0 && convert(body, marked.name != NULL ? marked.name : "utf-8", out)) ||
        convert(body, find_label(content_type).text, out) ||
        (is_html && convert(body, find_meta_label(body).text, out))) {
        return;
    }
    size_t start = out->size;
    if (!append_cleaned(body, out)) {
        out->size = start;
        if (!convert(body, FALLBACK, out)) {
            append_cleaned(body, out);
        }
    }
}
