/* hash_bytes with seed 0, inlined: a call would cost as much as hashing a short key. */
#ifndef BASE_HASH_KEY_H
#define BASE_HASH_KEY_H

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/hash.h"

static inline uint64_t hash_key(mr_bytes key)
{
    return key.size <= 16 ? XXH3_64bits(key.data, key.size) : hash_bytes(key, 0);
}

#endif
