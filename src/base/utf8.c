#include "base/utf8.h"

#include <utf8proc.h>

#include "base/array.h"

character utf8_decode_rare(const char *at, const char *end)
{
    utf8proc_int32_t code = 0;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)at, end - at, &code);
    return size > 0 ? (character){(uint32_t)code, (uint32_t)size} : (character){UTF8_INVALID, 1};
}

static inline bool is_ascii(const char *at, size_t eights)
{
    uint64_t seen = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < eights; i++) {
        uint64_t bytes;
        memcpy(&bytes, at + i * sizeof bytes, sizeof bytes);
        seen |= bytes;
    }
    return (seen & UINT64_C(0x8080808080808080)) == 0;
}

static size_t skip_ascii(mr_bytes text, size_t at)
{
    while (text.size - at >= 64 && is_ascii(text.data + at, 8)) {
        at += 64;
    }
    while (text.size - at >= 8 && is_ascii(text.data + at, 1)) {
        at += 8;
    }
    while (at < text.size && (uint8_t)text.data[at] < 0x80) {
        at++;
    }
    return at;
}

size_t utf8_valid_prefix(mr_bytes text)
{
    size_t at = 0;
    while ((at = skip_ascii(text, at)) < text.size) {
        /* More usually follow, with only a space between them. */
        for (size_t stop = min_u64(at + 64, text.size); at < stop;) {
            character next = utf8_decode(text.data + at, text.data + text.size);
            if (next.code == UTF8_INVALID) {
                return at;
            }
            at += next.size;
        }
    }
    return at;
}

bool utf8_is_plausible(mr_bytes text)
{
    enum {
        CHECKED = 64,
        STRETCH = 4096
    };
    for (size_t at = 0; (at = skip_ascii(text, at)) < text.size;) {
        for (size_t stop = min_u64(at + CHECKED, text.size); at < stop;) {
            character next = utf8_decode(text.data + at, text.data + text.size);
            if (next.code == UTF8_INVALID) {
                return false;
            }
            at += next.size;
        }
        at = min_u64(at + STRETCH, text.size);
        while (at < text.size && utf8_is_trailing(text.data[at])) {
            at++;
        }
    }
    return true;
}
