#include "base/hash.h"

#include <stdlib.h>
#include <xxhash.h>
#ifdef HAVE_XXH_X86DISPATCH
#include <xxh_x86dispatch.h> /* picks AVX2 or AVX-512 at run time */
#endif

#include "base/array.h"
#include "base/checksum_piece.h"

uint64_t hash_bytes(mr_bytes bytes, uint64_t seed)
{
    return XXH3_64bits_withSeed(bytes.data, bytes.size, seed);
}

checksum *checksum_new(failure *why)
{
    checksum *sum = array_new(1, sizeof *sum, why);
    if (sum == NULL || (sum->state = XXH3_createState()) == NULL) {
        free(sum);
        fail_memory(why);
        return NULL;
    }
    checksum_reset(sum);
    return sum;
}

void checksum_reset(checksum *sum)
{
    XXH3_64bits_reset(sum->state);
}

void checksum_add(checksum *sum, const void *data, size_t size)
{
    if (sum->piece != NULL) {
        checksum_piece_add(sum->piece, data, size);
    } else {
        XXH3_64bits_update(sum->state, data, size);
    }
}

uint64_t checksum_value(const checksum *sum)
{
    return XXH3_64bits_digest(sum->state);
}

void checksum_free(checksum *sum)
{
    if (sum != NULL) {
        XXH3_freeState(sum->state);
        free(sum->piece);
        free(sum);
    }
}
