/* What words need to know of Unicode: letters and lower case. */
#ifndef INPUT_TEXT_UNICODE_H
#define INPUT_TEXT_UNICODE_H

#include "base/utf8.h"

enum {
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
