#include "shuffle/receive_buffer.h"

#include <stdlib.h>

#include "base/array.h"
#include "shuffle/block.h"

receive_buffer receive_buffer_make(size_t memory_limit, const char *scratch_folder)
{
    return (receive_buffer){.memory_limit = memory_limit, .file = scratch_in(scratch_folder)};
}

bool receive_buffer_prepare(receive_buffer *box, uint64_t size, failure *why)
{
    box->size = size;
    box->on_disk = size > box->memory_limit;
    if (box->on_disk) {
        return scratch_open(&box->file, why);
    }
    /* Untouched memory is free, and the next partition may be a little larger. */
    return (box->memory.data != NULL && size <= box->memory.size) ||
           region_ensure(&box->memory, min_u64(2 * size, box->memory_limit), why);
}

void receive_buffer_empty(receive_buffer *box)
{
    scratch_close(&box->file);
    if (box->on_disk) {
        region_free(&box->memory);
    }
}

void receive_buffer_release(receive_buffer *box)
{
    scratch_close(&box->file);
    region_free(&box->memory);
}

static bool damaged(const receive_buffer *box, failure *why)
{
    return fail(why, "map output is damaged: check the memory, the network and the disks under %s",
                box->file.folder);
}

static bool read_header(const receive_buffer *box, uint64_t offset, block_header *header,
                        failure *why)
{
    if (box->size - offset < sizeof *header) {
        return damaged(box, why);
    }
    if (!box->on_disk) {
        memcpy(header, box->memory.data + offset, sizeof *header);
    } else if (!scratch_read_at(&box->file, header, sizeof *header, offset, why)) {
        return false;
    }
    return (header->size <= box->size - offset - sizeof *header && header->records > 0 &&
            header->records <= header->size) ||
           damaged(box, why);
}

/* A split's pieces all come from one rank, which sends them in the order it made them. */
static int compare_pieces(const void *first, const void *second)
{
    const received_block *a = first;
    const received_block *b = second;
    if (a->split != b->split) {
        return a->split < b->split ? -1 : 1;
    }
    return (a->offset > b->offset) - (a->offset < b->offset);
}

bool receive_buffer_list(const receive_buffer *box, block_list *pieces, failure *why)
{
    pieces->count = 0;
    for (uint64_t offset = 0; offset < box->size;) {
        block_header header;
        if (!read_header(box, offset, &header, why)) {
            return false;
        }
        received_block *items =
            array_grow(pieces->items, &pieces->capacity, pieces->count + 1, sizeof *items, why);
        if (items == NULL) {
            return false;
        }
        pieces->items = items;
        items[pieces->count++] =
            (received_block){offset, header.split, header.size, header.records};
        offset += sizeof header + header.size;
    }
    if (pieces->count > 1) {
        qsort(pieces->items, pieces->count, sizeof *pieces->items, compare_pieces);
    }
    return true;
}

bool receive_buffer_begin_loading(receive_buffer *box, const received_block *piece, failure *why)
{
    return !box->on_disk ||
           region_ensure(&box->memory,
                         max_u64(box->memory_limit, sizeof(block_header) + piece->size), why);
}

bool receive_buffer_load(receive_buffer *box, const received_block *piece, size_t *loaded,
                         mr_bytes *records, failure *why)
{
    block_header header;
    char *start = box->memory.data + (box->on_disk ? *loaded : piece->offset);
    *loaded += sizeof header + piece->size;
    if (box->on_disk &&
        !scratch_read_at(&box->file, start, sizeof header + piece->size, piece->offset, why)) {
        return false;
    }
    memcpy(&header, start, sizeof header);
    *records = mr_bytes_of(start + sizeof header, piece->size);
    return (header.size == piece->size &&
            header.checksum == block_checksum(&header, records->data)) ||
           damaged(box, why);
}
