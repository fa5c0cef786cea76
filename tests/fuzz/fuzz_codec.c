/* Any bytes, as records and as a partition's pieces, are either refused or come out sorted. */
#include <stdlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "shuffle/block.h"
#include "shuffle/partition_sort.h"

static void require(bool condition)
{
    if (!condition) {
        abort();
    }
}

static bool same_record(record a, record b)
{
    return mr_equal(a.key, b.key) && mr_equal(a.value, b.value) &&
           (a.value.data == NULL) == (b.value.data == NULL);
}

/* Cuts `bytes` down to the whole records at its start, and counts them. */
static uint32_t check_records(mr_bytes *bytes)
{
    uint32_t count = 0;
    const char *at = bytes->data;
    record pair;
    for (const char *next; (next = record_parse(at, bytes->data + bytes->size, &pair)) != NULL;
         at = next) {
        size_t size = record_size(pair);
        char *copy = malloc(size);
        record again;
        require(copy != NULL && size <= (size_t)(next - at) && same_record(pair, record_at(at)));
        require(record_write(copy, pair) == copy + size);
        require(record_parse(copy, copy + size, &again) == copy + size && same_record(pair, again));
        free(copy);
        count++;
    }
    bytes->size = (size_t)(at - bytes->data);
    return count;
}

/* Returns how many records came out. */
static uint32_t sort_pieces(mr_bytes head, mr_bytes rest, mr_type type)
{
    static receive_buffer box = {.memory_limit = MIB, .file = {.folder = ".", .fd = -1}};
    static partition_sort sort;
    const key_order order = {.type = type};
    failure why = {0};
    require(receive_buffer_prepare(&box, head.size + rest.size, &why));
    memcpy(box.memory.data, head.data, head.size);
    memcpy(box.memory.data + head.size, rest.data, rest.size);
    uint32_t count = 0;
    sorted_records records;
    bool ok = partition_sort_begin(&sort, &box, &order, 32 * MIB, &records, &why);
    require(ok != failure_is_set(&why));
    for (record pair, before = {0}; ok && sorted_next(&records, &pair, &why); before = pair) {
        require(count++ == 0 || key_compare(&order, before.key, pair.key) <= 0);
    }
    partition_sort_end(&sort);
    return count;
}

static uint32_t sort_as_one_piece(mr_bytes bytes, uint32_t count, mr_type type)
{
    block_header header = {.size = (uint32_t)bytes.size, .records = count};
    header.checksum = block_checksum(&header, bytes.data);
    return sort_pieces(mr_bytes_of(&header, sizeof header), bytes, type);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    mr_bytes bytes = mr_bytes_of(data, min_u64(size, MIB / 2));
    mr_bytes whole = bytes;
    uint32_t count = check_records(&whole);
    require(sort_as_one_piece(whole, count, MR_BYTES) == count);
    sort_as_one_piece(whole, count, MR_DOUBLE);
    sort_as_one_piece(bytes, count / 2 + 1, MR_BYTES);
    sort_pieces(mr_string(""), bytes, MR_BYTES);
    return 0;
}
