/* A run is a series of blocks. A block is a header and at most one batch of rows, each of which is
 * the key's size, the value's size plus one (0 for no value), the key and the value. */
#include "result/read/spill.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/copy.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/varint.h"

typedef struct block_header {
    uint64_t size;
    uint64_t checksum;
} block_header;

static bool open_file(spill_file *file, const char *folder, failure *why)
{
    char *label = string_format(why, "a scratch file in %s", folder);
    if (label == NULL) {
        return false;
    }
    file->fd = file_open_nameless(folder);
    if (file->fd < 0) {
        fail_errno(why, "cannot make %s", label);
        free(label);
        return false;
    }
    file->label = label;
    return true;
}

void spill_close(spill_file *file)
{
    if (file->label != NULL) {
        close(file->fd);
        free(file->label);
    }
    *file = (spill_file){0};
}

static bool write_block(spill_file *file, buffer *block, failure *why)
{
    block_header header = {block->size, hash_bytes(buffer_bytes(block), 0)};
    uint64_t offset = file->size;
    file->size += sizeof header + header.size;
    block->size = 0;
    return file_write_at(file->fd, &header, sizeof header, offset, file->label, why) &&
           file_write_at(file->fd, block->data, header.size, offset + sizeof header, file->label,
                         why);
}

static bool encode_row(buffer *block, const record *row, failure *why)
{
    char *end = buffer_reserve(block, row->key.size + row->value.size + 2 * VARINT_MAX_SIZE);
    if (end == NULL) {
        return fail_memory(why);
    }
    end = varint_write(end, row->key.size);
    end = varint_write(end, row->value.data != NULL ? row->value.size + 1 : 0);
    copy_field(end, row->key.data, row->key.size);
    end += row->key.size;
    if (row->value.data != NULL) {
        copy_field(end, row->value.data, row->value.size);
        end += row->value.size;
    }
    block->size = (size_t)(end - block->data);
    return true;
}

bool spill_write(spill_file *file, const char *folder, row_stream *rows, spill_run *run,
                 failure *why)
{
    bool ok = file->label != NULL || open_file(file, folder, why);
    buffer block = {0};
    size_t count = 0;
    run->start = file->size;
    for (record row; ok && row_stream_next(rows, &row, why);) {
        ok = encode_row(&block, &row, why);
        if (ok && (++count == BATCH_ROWS || block.size >= BATCH_BYTES)) {
            ok = write_block(file, &block, why);
            count = 0;
        }
    }
    ok = ok && !failure_is_set(why) && (count == 0 || write_block(file, &block, why));
    run->end = file->size;
    buffer_free(&block);
    return ok;
}

typedef struct spill_source {
    row_source source;
    const spill_file *file;
    spill_run run;
    uint64_t offset;
    buffer block;
} spill_source;

static bool decode_block(row_source *source, const char *next, const char *end)
{
    while (next < end && source->count < BATCH_ROWS) {
        uint64_t key_size = 0;
        uint64_t value_mark = 0;
        next = varint_read(next, end, &key_size);
        next = next != NULL ? varint_read(next, end, &value_mark) : NULL;
        uint64_t value_size = value_mark - (value_mark > 0);
        if (next == NULL || key_size > (size_t)(end - next) ||
            value_size > (size_t)(end - next) - key_size) {
            return false;
        }
        source->rows[source->count++] =
            (record){{next, key_size}, {value_mark > 0 ? next + key_size : NULL, value_size}};
        next += key_size + value_size;
    }
    return next == end;
}

static bool fill(row_source *source, failure *why)
{
    spill_source *spill = (spill_source *)source;
    const spill_file *file = spill->file;
    block_header header;
    source->count = 0;
    if (spill->offset >= spill->run.end) {
        return true;
    }
    if (!file_read_at(file->fd, &header, sizeof header, spill->offset, file->label, why)) {
        return false;
    }
    if (header.size > spill->run.end - spill->offset) {
        return fail(why, "%s is damaged", file->label);
    }
    char *block = buffer_reserve(&spill->block, header.size);
    if (block == NULL) {
        return fail_memory(why);
    }
    uint64_t offset = spill->offset + sizeof header;
    spill->offset = offset + header.size;
    return file_read_at(file->fd, block, header.size, offset, file->label, why) &&
           ((hash_bytes(mr_bytes_of(block, header.size), 0) == header.checksum &&
             decode_block(source, block, block + header.size)) ||
            fail(why, "%s is damaged", file->label));
}

static void free_spill(row_source *source)
{
    spill_source *spill = (spill_source *)source;
    file_discard(spill->file->fd, spill->run.start, spill->run.end - spill->run.start);
    buffer_free(&spill->block);
    free(spill);
}

row_source *spill_source_open(const spill_file *file, spill_run run, failure *why)
{
    spill_source *spill = array_new(1, sizeof *spill, why);
    if (spill == NULL) {
        return NULL;
    }
    spill->source.fill = fill;
    spill->source.free = free_spill;
    spill->file = file;
    spill->run = run;
    spill->offset = run.start;
    return &spill->source;
}
