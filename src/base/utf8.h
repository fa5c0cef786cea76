/* Decoding and checking UTF-8. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include <millrace/types.h>

enum {
    UTF8_INVALID = 0x110000 /* the code that stands for one byte that is not UTF-8 */
};

typedef struct character {
    uint32_t code;
    uint32_t size;
} character;

static inline bool utf8_is_trailing(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

character utf8_decode_rare(const char *at, const char *end);

/* The character at `at`, which is before `end`. */
static inline character utf8_decode(const char *at, const char *end)
{
    uint32_t lead = (uint8_t)at[0];
    if (lead < 0x80) {
        return (character){lead, 1};
    }
    if (lead - 0xc2 < 0x1e && end - at >= 2 && utf8_is_trailing(at[1])) {
        return (character){(lead & 0x1f) << 6 | (at[1] & 0x3f), 2};
    }
    if (lead >> 4 == 0xe && end - at >= 3 && utf8_is_trailing(at[1]) && utf8_is_trailing(at[2])) {
        uint32_t code = (lead & 0x0f) << 12 | (uint32_t)(at[1] & 0x3f) << 6 | (at[2] & 0x3f);
        if (code >= 0x800 && code >> 11 != 0xd800 >> 11) {
            return (character){code, 3};
        }
    }
    return utf8_decode_rare(at, end);
}

/* The first byte that is not UTF-8, or the size. */
size_t utf8_valid_prefix(mr_bytes text);

/* False if the text is in another encoding. It checks only a few bytes in each stretch, from the
 * first that is not ASCII, so a stray byte among other characters can pass. */
bool utf8_is_plausible(mr_bytes text);

#endif
