#include "input/text/unicode.h"

#include <utf8proc.h>

#include "base/array.h"

enum {
    CAPITAL_DOTTED_I = 0x130,
    COMBINING_DOT_ABOVE = 0x307,
    CAPITAL_SIGMA = 0x3a3,
    FINAL_SIGMA = 0x3c2
};

static bool in_categories(uint32_t code, utf8proc_category_t first, utf8proc_category_t last)
{
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code);
    return category >= first && category <= last;
}

unicode_kind unicode_look_up_kind(unicode_cache *cache, uint32_t code)
{
    unicode_kind kind = UNICODE_OTHER;
    if (in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO)) {
        kind = UNICODE_LETTER;
    } else if (in_categories(code, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME)) {
        kind = UNICODE_MARK;
    }
    if (code < UNICODE_CACHED) {
        cache->kind[code] = (uint8_t)kind;
    }
    return kind;
}

/* Unicode's Cased, which utf8proc lacks: by category, and the other characters that have a case. */
static bool is_cased(uint32_t code)
{
    static const uint32_t OTHERS[][2] = {{0xaa, 0xaa},      {0xba, 0xba},       {0x2160, 0x217f},
                                         {0x24b6, 0x24e9},  {0x1f130, 0x1f149}, {0x1f150, 0x1f169},
                                         {0x1f170, 0x1f189}};
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++) {
        if (code >= OTHERS[i][0] && code <= OTHERS[i][1]) {
            return true;
        }
    }
    return in_categories(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LT);
}

/* Unicode's Case_Ignorable: by category, and the punctuation that stands inside words. */
static bool is_case_ignorable(uint32_t code)
{
    static const uint16_t INSIDE[] = {'\'',   '.',    ':',    0xb7,   0x387,  0x55f,
                                      0x5f4,  0x2018, 0x2019, 0x2024, 0x2027, 0xfe13,
                                      0xfe52, 0xfe55, 0xff07, 0xff0e, 0xff1a};
    for (size_t i = 0; i < COUNT_OF(INSIDE); i++) {
        if (code == INSIDE[i]) {
            return true;
        }
    }
    utf8proc_category_t category = utf8proc_category((utf8proc_int32_t)code);
    return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME ||
           category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_LM ||
           category == UTF8PROC_CATEGORY_SK;
}

static bool cased_follows(const char *at, const char *end)
{
    while (at < end) {
        character next = utf8_decode(at, end);
        if (!is_case_ignorable(next.code)) {
            return is_cased(next.code);
        }
        at += next.size;
    }
    return false;
}

static bool cased_precedes(const char *start, const char *at)
{
    while (at > start) {
        const char *end = at--;
        while (at > start && utf8_is_trailing(*at)) {
            at--;
        }
        character last = utf8_decode(at, end);
        if (at + last.size != end) {
            return false;
        }
        if (!is_case_ignorable(last.code)) {
            return is_cased(last.code);
        }
    }
    return false;
}

static uint32_t lower_of(unicode_cache *cache, uint32_t code)
{
    if (code < UNICODE_CACHED && cache->lower[code] != 0) {
        return cache->lower[code];
    }
    uint32_t lower = (uint32_t)utf8proc_tolower((utf8proc_int32_t)code);
    if (code < UNICODE_CACHED && lower < UNICODE_CACHED) {
        cache->lower[code] = (uint16_t)lower;
    }
    return lower;
}

static inline char *encode(uint32_t code, char *out)
{
    if (code < 0x80) {
        *out++ = (char)code;
        return out;
    }
    if (code < 0x800) {
        *out++ = (char)(0xc0 | code >> 6);
    } else if (code < 0x10000) {
        *out++ = (char)(0xe0 | code >> 12);
        *out++ = (char)(0x80 | (code >> 6 & 0x3f));
    } else {
        return out + utf8proc_encode_char((utf8proc_int32_t)code, (utf8proc_uint8_t *)out);
    }
    *out++ = (char)(0x80 | (code & 0x3f));
    return out;
}

bool unicode_lower_in_place(unicode_cache *cache, character old, char *at)
{
    if (old.code == CAPITAL_SIGMA || old.code == CAPITAL_DOTTED_I) {
        return false;
    }
    uint32_t lower = lower_of(cache, old.code);
    uint32_t size = 1U + (lower >= 0x80) + (lower >= 0x800) + (lower >= 0x10000);
    if (size == old.size) {
        encode(lower, at);
    }
    return size == old.size;
}

char *unicode_lower(unicode_cache *cache, mr_bytes word, char *out)
{
    const char *end = word.data + word.size;
    for (const char *at = word.data; at < end;) {
        character next = utf8_decode(at, end);
        if (next.code == UTF8_INVALID) {
            *out++ = *at;
        } else if (next.code == CAPITAL_DOTTED_I) {
            out = encode(COMBINING_DOT_ABOVE, encode('i', out));
        } else if (next.code == CAPITAL_SIGMA && !cased_follows(at + next.size, end) &&
                   cased_precedes(word.data, at)) {
            out = encode(FINAL_SIGMA, out);
        } else {
            out = encode(lower_of(cache, next.code), out);
        }
        at += next.size;
    }
    return out;
}
