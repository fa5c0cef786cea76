#include "result/write/text_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/quantity.h"

enum {
    PLAIN_BLOCK = 256 * KIB, /* stays in the cache until it is written */
    PACKED_BLOCK = 512 * KIB,
    LARGEST_FRAME = 1 * MIB,
    COPY_STEP = 8 * MIB
};

bool text_file_init(text_file *out, const writer_settings *settings, failure *why)
{
    compression kind = settings->stored.codec;
    *out = (text_file){.block_size = kind == COMPRESSION_NONE ? PLAIN_BLOCK : PACKED_BLOCK,
                       .is_temporary = settings->form != PART_FINAL,
                       .packer.kind = kind};
    bool is_part = out->is_temporary || settings->kind == OUTPUT_FOLDER;
    return !is_part || (out->sum = checksum_new(why)) != NULL;
}

void text_file_free(text_file *out)
{
    new_file_abandon(&out->file);
    buffer_free(&out->pending);
    compressor_free(&out->packer);
    checksum_free(out->sum);
    writeback_free(&out->recent);
}

bool text_file_begin(text_file *out, const char *path, failure *why)
{
    new_file_abandon(&out->file);
    buffer_clear(&out->pending);
    out->flushed = out->stored = 0;
    if (out->sum != NULL) {
        checksum_reset(out->sum);
    }
    return path == NULL ||
           new_file_create(&out->file, path, out->is_temporary ? NULL : &out->recent, why);
}

static bool store(text_file *out, mr_bytes bytes, failure *why)
{
    uint64_t offset = out->stored;
    out->stored += bytes.size;
    if (out->sum != NULL) {
        checksum_add(out->sum, bytes.data, bytes.size);
    }
    return out->file.path != NULL
               ? new_file_write_at(&out->file, bytes.data, bytes.size, offset, why)
               : file_print(STDOUT_FILENO, bytes, "standard output", NULL, why);
}

static bool pack_and_store(text_file *out, mr_bytes block, failure *why)
{
    out->flushed += block.size;
    return compressor_pack(&out->packer, &block, why) && store(out, block, why);
}

static bool write_text(text_file *out, mr_bytes text, failure *why)
{
    bool ok = true;
    for (size_t done = 0; ok && done < text.size; done += LARGEST_FRAME) {
        ok = pack_and_store(
            out, mr_bytes_of(text.data + done, min_u64(LARGEST_FRAME, text.size - done)), why);
    }
    return ok;
}

bool text_file_flush(text_file *out, failure *why)
{
    bool ok = buffer_check(&out->pending, why) && write_text(out, buffer_bytes(&out->pending), why);
    buffer_clear(&out->pending);
    return ok;
}

bool text_file_put(text_file *out, mr_bytes text, failure *why)
{
    if (text.size >= out->block_size) {
        return text_file_flush(out, why) && write_text(out, text, why);
    }
    buffer_append(&out->pending, text.data, text.size);
    return text_file_flush_if_full(out, why);
}

/* Copies within the kernel or the file server. Gives 0 where they cannot: an error that is real
 * shows again when the bytes are read and written. */
static size_t copy_directly(text_file *out, int fd, uint64_t offset, size_t size)
{
    off_t from = (off_t)offset;
    off_t to = (off_t)out->stored;
    ssize_t moved =
        out->file.path != NULL ? copy_file_range(fd, &from, out->file.fd, &to, size, 0) : 0;
    if (moved <= 0) {
        return 0;
    }
    out->stored += (uint64_t)moved;
    new_file_grew(&out->file, out->stored);
    return (size_t)moved;
}

bool text_file_put_file(text_file *out, const char *path, uint64_t size, const interrupt *stop,
                        failure *why)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_errno(why, "cannot read %s", path);
    }
    bool ok = text_file_flush(out, why);
    for (uint64_t done = 0, moved; ok && done < size; done += moved) {
        moved = copy_directly(out, fd, done, min_u64(COPY_STEP, size - done));
        if (moved == 0) {
            moved = min_u64(PLAIN_BLOCK, size - done);
            char *block = buffer_reserve(&out->pending, moved);
            ok = (block != NULL || fail_memory(why)) &&
                 file_read_at(fd, block, moved, done, path, why) &&
                 store(out, mr_bytes_of(block, moved), why);
        }
        ok = ok && interrupt_check(stop, why);
    }
    close(fd);
    return ok;
}

bool text_file_end(text_file *out, part_summary *summary, failure *why)
{
    /* A compressed file has at least one frame. */
    bool ok = text_file_flush(out, why) &&
              (out->stored > 0 || pack_and_store(out, mr_string(""), why)) &&
              (out->file.path == NULL || new_file_finish(&out->file, why));
    new_file_abandon(&out->file);
    summary->bytes = out->stored;
    summary->checksum = out->sum != NULL ? checksum_value(out->sum) : 0;
    return ok;
}
