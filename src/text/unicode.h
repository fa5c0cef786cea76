/* What words need to know of Unicode: decoding, letters and lower case. */
#ifndef TEXT_UNICODE_H
#define TEXT_UNICODE_H

#include <millrace/types.h>

enum {
    UNICODE_INVALID = 0x110000, /* stands for one byte that is not UTF-8 */
    UNICODE_CACHED = 0x10000
};

typedef enum unicode_kind {
    UNICODE_LETTER = 1,
    UNICODE_MARK,
    UNICODE_OTHER
} unicode_kind;

/* utf8proc's answers, kept as they are met: a call for each character is several times slower.
 * Starts zeroed. */
typedef struct unicode_cache {
    uint8_t kind[UNICODE_CACHED];
    uint16_t lower[UNICODE_CACHED];
} unicode_cache;

typedef struct character {
    uint32_t code;
    uint32_t size;
} character;

static inline bool unicode_is_trailing(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

character unicode_decode_rare(const char *at, const char *end);

/* The character at `at`, which is before `end`. */
static inline character unicode_decode(const char *at, const char *end)
{
    uint32_t lead = (uint8_t)at[0];
    if (lead < 0x80) {
        return (character){lead, 1};
    }
    if (lead - 0xc2 < 0x1e && end - at >= 2 && unicode_is_trailing(at[1])) {
        return (character){(lead & 0x1f) << 6 | (at[1] & 0x3f), 2};
    }
    if (lead >> 4 == 0xe && end - at >= 3 && unicode_is_trailing(at[1]) &&
        unicode_is_trailing(at[2])) {
        uint32_t code = (lead & 0x0f) << 12 | (uint32_t)(at[1] & 0x3f) << 6 | (at[2] & 0x3f);
        if (code >= 0x800 && code >> 11 != 0xd800 >> 11) {
            return (character){code, 3};
        }
    }
    return unicode_decode_rare(at, end);
}

/* The first byte that is not UTF-8, or the size. */
size_t unicode_skip_valid(mr_bytes text);

unicode_kind unicode_look_up_kind(unicode_cache *cache, uint32_t code);

static inline unicode_kind unicode_kind_of(unicode_cache *cache, uint32_t code)
{
    if (code < UNICODE_CACHED && cache->kind[code] != 0) {
        return (unicode_kind)cache->kind[code];
    }
    return unicode_look_up_kind(cache, code);
}

/* Whether lower-casing is known to leave the character as it is. */
static inline bool unicode_stays(const unicode_cache *cache, uint32_t code)
{
    return code < UNICODE_CACHED && cache->lower[code] == code;
}

/* Overwrites a character with its lower case; or returns false, where that has another size or
 * depends on the rest of the word. */
bool unicode_lower_in_place(unicode_cache *cache, character old, char *at);

/* The most bytes that `size` bytes take in lower case: at worst, two become three. */
static inline size_t unicode_lower_room(size_t size)
{
    return size + size / 2;
}

/* Writes `word` in lower case, and returns the end of what it wrote. Bytes that are not UTF-8 are
 * kept. */
char *unicode_lower(unicode_cache *cache, mr_bytes word, char *out);

#endif
