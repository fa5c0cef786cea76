#include "input/array/chunk_filters.h"

#include <libdeflate.h>

#include "base/array.h"

enum {
    CHECKSUM_SIZE = 4,
    FLETCHER_MODULUS = 65535,
    FLETCHER_STRETCH = 1 << 20 /* bytes whose sums fit in 64 bits */
};

/* Each plane has one byte of every element. A constant size lets the compiler vectorise this. */
static inline __attribute__((always_inline)) void
interleave(const char *restrict planes, size_t count, size_t size, char *restrict elements)
{
    for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 8
        for (size_t byte = 0; byte < size; byte++) {
            elements[i * size + byte] = planes[byte * count + i];
        }
    }
}

static void unshuffle(mr_bytes planes, size_t size, char *elements)
{
    size_t count = planes.size / size;
    switch (size) {
    case 2:
        interleave(planes.data, count, 2, elements);
        break;
    case 4:
        interleave(planes.data, count, 4, elements);
        break;
    case 8:
        interleave(planes.data, count, 8, elements);
        break;
    default:
        interleave(planes.data, count, size, elements);
    }
    memcpy(elements + count * size, planes.data + count * size, planes.size % size);
}

static bool are_sums(const uint8_t *stored, int high, uint64_t sum, uint64_t sum_of_sums)
{
    return (stored[high] * 256U + stored[1 - high]) % FLETCHER_MODULUS == sum &&
           (stored[2 + high] * 256U + stored[3 - high]) % FLETCHER_MODULUS == sum_of_sums;
}

static bool has_checksum(const uint8_t *bytes, size_t size)
{
    uint64_t sum = 0;
    uint64_t sum_of_sums = 0;
    for (size_t i = 0; i < size; sum %= FLETCHER_MODULUS, sum_of_sums %= FLETCHER_MODULUS) {
        for (size_t end = min_u64(i + FLETCHER_STRETCH, size); i < end; i += 2) {
            sum += bytes[i] * 256U + (i + 1 < size ? bytes[i + 1] : 0);
            sum_of_sums += sum;
        }
    }
    /* HDF5 before 1.6.3 stored each sum with its high byte first. */
    return are_sums(bytes + size, 1, sum, sum_of_sums) ||
           are_sums(bytes + size, 0, sum, sum_of_sums);
}

static bool undo(chunk_filters *filters, chunk_filter filter, size_t element_size, size_t room,
                 failure *why)
{
    buffer stored = filters->stored;
    if (filter == CHUNK_FLETCHER32) {
        filters->stored.size -= min_u64(stored.size, CHECKSUM_SIZE);
        return (stored.size > CHECKSUM_SIZE &&
                has_checksum((const uint8_t *)stored.data, filters->stored.size)) ||
               refuse(why, "a chunk does not match its checksum");
    }
    buffer_clear(&filters->spare);
    char *out = buffer_reserve(&filters->spare, max_u64(room, stored.size));
    if (filters->inflater == NULL) {
        filters->inflater = libdeflate_alloc_decompressor();
    }
    if (out == NULL || filters->inflater == NULL) {
        return fail_memory(why);
    }
    size_t size = stored.size;
    if (filter == CHUNK_SHUFFLE) {
        unshuffle(buffer_bytes(&stored), element_size, out);
    } else if (libdeflate_zlib_decompress(filters->inflater, stored.data, stored.size, out, room,
                                          &size) != LIBDEFLATE_SUCCESS) {
        return refuse(why, "a compressed chunk is damaged");
    }
    filters->stored = filters->spare;
    filters->stored.size = size;
    filters->spare = stored;
    return true;
}

bool chunk_filters_undo(chunk_filters *filters, const dataset_layout *layout, uint32_t skipped,
                        failure *why)
{
    size_t size = shape_volume(layout->dimensions, layout->chunk) * layout->element_size;
    /* What one filter gives the next may be larger than the chunk. */
    size_t room = size + size / 64 + 1024;
    for (unsigned i = layout->filter_count; i-- > 0;) {
        if ((skipped >> i & 1) == 0 &&
            !undo(filters, layout->filters[i], layout->element_size, room, why)) {
            return false;
        }
    }
    return filters->stored.size == size || refuse(why, "a chunk has the wrong size");
}

void chunk_filters_free(chunk_filters *filters)
{
    buffer_free(&filters->stored);
    buffer_free(&filters->spare);
    libdeflate_free_decompressor(filters->inflater);
    filters->inflater = NULL;
}
