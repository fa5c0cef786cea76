/* XXH3, the hash of partitions and checksums. It gives the same value on every CPU. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <millrace/types.h>

#include "base/failure.h"

uint64_t hash_bytes(mr_bytes bytes, uint64_t seed);

/* hash_bytes with seed 0, of bytes that come a piece at a time. */
typedef struct checksum checksum;

checksum *checksum_new(failure *why);
void checksum_reset(checksum *sum);
void checksum_add(checksum *sum, const void *data, size_t size);
uint64_t checksum_value(const checksum *sum);
void checksum_free(checksum *sum);

#endif
