#include "base/hash.h"

#include <xxhash.h>
#ifdef HAVE_XXH_X86DISPATCH
#include <xxh_x86dispatch.h> /* picks AVX2 or AVX-512 at run time */
#endif

uint64_t hash_bytes(mr_bytes bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}

checksum *checksum_new(failure *why)
{
    checksum *sum = (checksum *)XXH3_createState();
    if (sum == NULL) {
        fail_memory(why);
        return NULL;
    }
    checksum_reset(sum);
    return sum;
}

void checksum_reset(checksum *sum)
{
    XXH3_64bits_reset((XXH3_state_t *)sum);
}

void checksum_add(checksum *sum, const void *data, size_t size)
{
    XXH3_64bits_update((XXH3_state_t *)sum, data, size);
}

uint64_t checksum_value(const checksum *sum)
{
    return XXH3_64bits_digest((const XXH3_state_t *)sum);
}

void checksum_free(checksum *sum)
{
    XXH3_freeState((XXH3_state_t *)sum);
}
