#include "sort/run.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/region.h"

typedef struct block_header {
    uint64_t size;
    uint64_t checksum;
} block_header;

static bool write_header(run_writer *writer, block_header header, failure *why)
{
    if (writer->written.size == 0) {
        writer->written.offset = writer->file->size;
    }
    writer->written.size += sizeof header + header.size;
    writer->written.largest_block = max_u64(writer->written.largest_block, header.size);
    return scratch_append(writer->file, &header, sizeof header, why);
}

static bool write_block(run_writer *writer, failure *why)
{
    mr_bytes block = buffer_bytes(&writer->block);
    writer->block.size = 0;
    return block.size == 0 ||
           (write_header(writer, (block_header){block.size, hash_bytes(block, 0)}, why) &&
            scratch_append(writer->file, block.data, block.size, why));
}

/* A block of its own, written from where it lies: there may be no memory for a copy. */
static bool write_large(run_writer *writer, record pair, failure *why)
{
    char head[RECORD_MAX_HEADER];
    const mr_bytes parts[] = {mr_bytes_of(head, (size_t)(record_write_header(head, pair) - head)),
                              pair.key, pair.value};
    checksum *sum = checksum_new(why);
    if (sum == NULL) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        checksum_add(sum, parts[i].data, parts[i].size);
    }
    bool ok = write_header(writer, (block_header){record_size(pair), checksum_value(sum)}, why);
    checksum_free(sum);
    for (size_t i = 0; ok && i < COUNT_OF(parts); i++) {
        ok = scratch_append(writer->file, parts[i].data, parts[i].size, why);
    }
    return ok;
}

bool run_writer_add(run_writer *writer, record pair, failure *why)
{
    size_t size = record_size(pair);
    if (writer->block.size + size > RUN_BLOCK_SIZE && !write_block(writer, why)) {
        return false;
    }
    if (size > RUN_BLOCK_SIZE) {
        return write_large(writer, pair, why);
    }
    if (writer->block.data == NULL && buffer_reserve(&writer->block, RUN_BLOCK_SIZE) == NULL) {
        return fail_memory(why);
    }
    record_write(writer->block.data + writer->block.size, pair);
    writer->block.size += size;
    return true;
}

bool run_writer_end(run_writer *writer, run *written, failure *why)
{
    bool ok = write_block(writer, why) && scratch_flush(writer->file, why);
    *written = writer->written;
    writer->written = (run){0};
    return ok;
}

void run_writer_free(run_writer *writer)
{
    buffer_free(&writer->block);
}

typedef struct run_reader {
    record_source source;
    const scratch *file;
    run rest;
    region block;
    const char *next;
    const char *end;
    record batch[32];
} run_reader;

uint64_t run_memory(uint64_t largest_block)
{
    /* A large block lies on huge pages, which are resident whole. */
    uint64_t page = largest_block >= 2 * MIB ? 2 * MIB : 4 * KIB;
    return sizeof(run_reader) + divide_up(largest_block, page) * page;
}

static bool read_block(run_reader *reader, failure *why)
{
    block_header header;
    run *rest = &reader->rest;
    if (!scratch_read_at(reader->file, &header, sizeof header, rest->offset, why)) {
        return false;
    }
    if (header.size > rest->largest_block || sizeof header + header.size > rest->size) {
        return scratch_damaged(reader->file->folder, why);
    }
    char *block = reader->block.data;
    if (!scratch_read_at(reader->file, block, header.size, rest->offset + sizeof header, why)) {
        return false;
    }
    rest->offset += sizeof header + header.size;
    rest->size -= sizeof header + header.size;
    reader->next = block;
    reader->end = block + header.size;
    return hash_bytes(mr_bytes_of(block, header.size), 0) == header.checksum ||
           scratch_damaged(reader->file->folder, why);
}

static bool fill(record_source *source, failure *why)
{
    run_reader *reader = (run_reader *)source;
    source->count = 0;
    if (reader->next == reader->end && reader->rest.size > 0 && !read_block(reader, why)) {
        return false;
    }
    const char *next = reader->next;
    size_t count = 0;
    while (next != reader->end && count < COUNT_OF(reader->batch)) {
        next = record_parse(next, reader->end, &reader->batch[count++]);
        if (next == NULL) {
            return scratch_damaged(reader->file->folder, why);
        }
    }
    reader->next = next;
    source->count = count;
    return true;
}

static void free_reader(record_source *source)
{
    region_free(&((run_reader *)source)->block);
    free(source);
}

record_source *run_open(const scratch *file, run stored, failure *why)
{
    run_reader *reader = array_new(1, sizeof *reader, why);
    if (reader == NULL || !region_ensure(&reader->block, stored.largest_block, why)) {
        free(reader);
        return NULL;
    }
    reader->source = (record_source){fill, free_reader, reader->batch, 0};
    reader->file = file;
    reader->rest = stored;
    return &reader->source;
}
