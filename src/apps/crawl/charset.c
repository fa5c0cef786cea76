#include "apps/crawl/charset.h"

#include <pthread.h>

#include "base/array.h"
#include "base/utf8.h"
#include "input/text/encoding.h"

#define REPLACEMENT "\xEF\xBF\xBD"
#define FALLBACK "WINDOWS-1252"

enum {
    LONGEST_CHARACTER = 4
};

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
        size_t step = byte >= ' ' || byte == '\n' || byte == '\t';
        if (size - at >= sizeof(uint64_t) && is_plain_word(text + at)) {
            step = sizeof(uint64_t);
        } else if (byte >= 0x80) {
            character next = utf8_decode(text + at, text + size);
            step = next.code != UTF8_INVALID ? next.size : 0;
        }
        if (step == 0) {
            break;
        }
        at += step;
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

static bool open_converter(iconv_t *converter, const char *to, const char *from)
{
    failure unknown = {0};
    pthread_mutex_lock(&loading);
    bool ok = converter_open(converter, to, from, &unknown);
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
static void flush_converter(iconv_t converter, buffer *out)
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
    if (strcmp(name, "UTF-8") == 0) {
        append_cleaned(body, out);
        return true;
    }
    iconv_t converter;
    if (name[0] == '\0' || !open_converter(&converter, "UTF-8", name)) {
        return false;
    }
    buffer converted = {0};
    char *in = (char *)body.data;
    size_t unit = strncmp(name, "UTF-16", 6) == 0 ? 2 : 1;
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
    flush_converter(converter, &converted);
    close_converter(converter);
    append_cleaned(buffer_bytes(&converted), out);
    out->failed |= converted.failed;
    buffer_free(&converted);
    return true;
}

charset charset_decode(mr_bytes body, const char *content_type, bool is_html, buffer *out)
{
    const charset unicode = {"UTF-8"};
    encoding marked = encoding_of_file(body, (encoding){0});
    body = mr_bytes_of(body.data + marked.mark_size, body.size - marked.mark_size);
    if (marked.mark_size > 0 && convert(body, marked.name != NULL ? marked.name : "UTF-8", out)) {
        return unicode;
    }
    charset declared = charset_of_content_type(content_type);
    if (convert(body, declared.name, out)) {
        return declared;
    }
    declared = is_html ? charset_of_markup(body) : (charset){""};
    if (convert(body, declared.name, out)) {
        return declared;
    }
    size_t start = out->size;
    if (!append_cleaned(body, out)) {
        out->size = start;
        if (convert(body, FALLBACK, out)) {
            return (charset){FALLBACK};
        }
        append_cleaned(body, out);
    }
    return unicode;
}

mr_bytes charset_encode_query(const charset *page, const char *link, buffer *room)
{
    char *in = (char *)link + strcspn(link, "?#");
    size_t left = strcspn(in, "#");
    size_t ascii = 0;
    while (ascii < left && (unsigned char)in[ascii] < 0x80) {
        ascii++;
    }
    iconv_t converter;
    if (ascii == left || strncmp(page->name, "UTF-", 4) == 0 ||
        !open_converter(&converter, page->name, "UTF-8")) {
        return mr_string(link);
    }
    buffer_clear(room);
    buffer_append(room, link, (size_t)(in - link));
    while (left > 0) {
        char block[1024];
        char *end = block;
        size_t space = sizeof block;
        bool stuck = iconv(converter, &in, &left, &end, &space) == (size_t)-1 && errno != E2BIG;
        for (const char *at = block; at < end; at++) { /* ISO-2022-JP spells some letters with # */
            buffer_append(room, *at == '#' ? "%23" : at, *at == '#' ? 3 : 1);
        }
        if (stuck) { /* The encoding lacks this character, which is sent as "&#NUMBER;". */
            character lacked = utf8_decode(in, in + left);
            flush_converter(converter, room);
            buffer_printf(room, "%%26%%23%d%%3B", (int)lacked.code);
            in += lacked.size;
            left -= lacked.size;
        }
    }
    flush_converter(converter, room);
    close_converter(converter);
    return buffer_bytes(room);
}
