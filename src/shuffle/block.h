/* A block is the unit in which map output is kept, spilled, saved and sent: some records of one
 * split for one partition, behind a header. Its checksum goes with it all the way. */
#ifndef SHUFFLE_BLOCK_H
#define SHUFFLE_BLOCK_H

#include "base/hash.h"

/* Not aligned where it is stored: copy it in and out. */
typedef struct block_header {
    uint32_t segment; /* as its rank's map output numbers it */
    uint32_t split;
    uint32_t size; /* of the records */
    uint32_t records;
    uint64_t checksum;
} block_header;

static inline uint64_t block_header_hash(const block_header *header)
{
    return hash_bytes(mr_bytes_of(header, offsetof(block_header, checksum)), 0);
}

static inline uint64_t block_checksum(const block_header *header, const char *records)
{
    return hash_bytes(mr_bytes_of(records, header->size), 0) ^ block_header_hash(header);
}

#endif
