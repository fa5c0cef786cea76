#include "shuffle/receive_buffer.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/spare_regions.h"
#include "shuffle/block.h"

receive_buffer receive_buffer_make(size_t memory_limit, const char *scratch_folder)
{
    return (receive_buffer){.memory_limit = memory_limit, .file = scratch_in(scratch_folder)};
}

bool receive_buffer_prepare(receive_buffer *received, uint64_t size, failure *why)
{
    received->size = size;
    received->on_disk = size > received->memory_limit;
    if (received->on_disk) {
        return scratch_open(&received->file, why);
    }
    /* Untouched memory is free, and the next partition may be a little larger. */
    return (received->memory.data != NULL && size <= received->memory.size) ||
           region_reuse(&received->memory, SPARE_RECEIVE_BUFFER,
                        min_u64(2 * size, received->memory_limit), why);
}

bool receive_buffer_make_inheritable(receive_buffer *received, failure *why)
{
    region fresh = {0};
    if (!received->on_disk) {
        if (!region_ensure(&fresh, received->memory.size, why)) {
            return false;
        }
        memcpy(fresh.data, received->memory.data, received->size);
    }
    region_free(&received->memory);
    received->memory = fresh;
    return true;
}

void receive_buffer_empty(receive_buffer *received)
{
    scratch_close(&received->file);
    if (received->on_disk) {
        region_free(&received->memory);
    }
}

void receive_buffer_release(receive_buffer *received)
{
    scratch_close(&received->file);
    region_recycle(&received->memory, SPARE_RECEIVE_BUFFER, received->size);
}

static bool damaged(const receive_buffer *received, failure *why)
{
    return fail(why, "map output is damaged: check the memory, the network and the disks under %s",
                received->file.folder);
}

static bool read_header(const receive_buffer *received, uint64_t offset, block_header *header,
                        failure *why)
{
    if (received->size - offset < sizeof *header) {
        return damaged(received, why);
    }
    if (!received->on_disk) {
        memcpy(header, received->memory.data + offset, sizeof *header);
    } else if (!scratch_read_at(&received->file, header, sizeof *header, offset, why)) {
        return false;
    }
    return (header->size <= received->size - offset - sizeof *header && header->records > 0 &&
            header->records <= header->size) ||
           damaged(received, why);
}

/* A split's blocks all come from one rank, which sends them in the order it made them. */
static int compare_blocks(const void *first, const void *second)
{
    const received_block *a = first;
    const received_block *b = second;
    if (a->split != b->split) {
        return a->split < b->split ? -1 : 1;
    }
    return (a->offset > b->offset) - (a->offset < b->offset);
}

bool receive_buffer_list(const receive_buffer *received, block_list *blocks, failure *why)
{
    blocks->count = 0;
    for (uint64_t offset = 0; offset < received->size;) {
        block_header header;
        if (!read_header(received, offset, &header, why)) {
            return false;
        }
        received_block found = {offset, header.split, header.size, header.records};
        if (!ARRAY_APPEND(blocks->items, blocks->count, blocks->capacity, found, why)) {
            return false;
        }
        offset += sizeof header + header.size;
    }
    if (blocks->count > 1) {
        qsort(blocks->items, blocks->count, sizeof *blocks->items, compare_blocks);
    }
    return true;
}

bool receive_buffer_begin_loading(receive_buffer *received, const received_block *block,
                                  failure *why)
{
    return !received->on_disk ||
           region_ensure(&received->memory,
                         max_u64(received->memory_limit, sizeof(block_header) + block->size), why);
}

bool receive_buffer_load(receive_buffer *received, const received_block *block, size_t *loaded,
                         mr_bytes *records, failure *why)
{
    block_header header;
    char *start = received->memory.data + (received->on_disk ? *loaded : block->offset);
    *loaded += sizeof header + block->size;
    if (received->on_disk &&
        !scratch_read_at(&received->file, start, sizeof header + block->size, block->offset, why)) {
        return false;
    }
    memcpy(&header, start, sizeof header);
    *records = mr_bytes_of(start + sizeof header, block->size);
    return (header.size == block->size &&
            header.checksum == block_checksum(&header, records->data)) ||
           damaged(received, why);
}
