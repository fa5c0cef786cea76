#include "sort/run.h"

#include "base/array.h"
#include "base/hash.h"
#include "base/quantity.h"

#define BLOCK_SIZE (64 * KIB)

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
    if (writer->block.size + size > BLOCK_SIZE && !write_block(writer, why)) {
        return false;
    }
    if (size > BLOCK_SIZE) {
        return write_large(writer, pair, why);
    }
    if (writer->block.data == NULL && buffer_reserve(&writer->block, BLOCK_SIZE) == NULL) {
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

bool run_reader_open(run_reader *reader, const scratch *file, run source, failure *why)
{
    *reader = (run_reader){.file = file, .rest = source};
    return region_ensure(&reader->block, source.largest_block, why);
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

bool run_reader_next(run_reader *reader, record *pair, failure *why)
{
    if (reader->next == reader->end && (reader->rest.size == 0 || !read_block(reader, why))) {
        return false;
    }
    reader->next = record_parse(reader->next, reader->end, pair);
    return reader->next != NULL || scratch_damaged(reader->file->folder, why);
}

void run_reader_close(run_reader *reader)
{
    region_free(&reader->block);
}
