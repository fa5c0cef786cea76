#include "base/direct_writer.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/thread_priority.h"

#define DIRECT_BLOCK_SIZE MIB

bool direct_writer_open(direct_writer *writer, int fd, const char *path)
{
    struct statfs disk;
    if (writer->is_open || fstatfs(fd, &disk) != 0 ||
        (disk.f_type != EXT4_SUPER_MAGIC && disk.f_type != XFS_SUPER_MAGIC) ||
        !region_ensure(&writer->memory, DIRECT_BLOCKS * DIRECT_BLOCK_SIZE, &(failure){0})) {
        return false;
    }
    *writer = (direct_writer){.memory = writer->memory, .is_open = true, .fd = fd, .path = path};
    return true;
}

bool direct_writer_reaches(const direct_writer *writer, uint64_t offset)
{
    return offset >= writer->start && offset - writer->start < 2 * DIRECT_BLOCK_SIZE;
}

static char *block_at(const direct_writer *writer, uint64_t offset)
{
    return writer->memory.data + offset % (DIRECT_BLOCKS * DIRECT_BLOCK_SIZE);
}

static void write_block(work_item *work)
{
    const direct_block *block = (direct_block *)work;
    direct_writer *writer = block->owner;
    if (block->offset == 0) {
        thread_set_low_latency(true); /* it shares a core with the thread that fills the blocks */
    }
    const char *data = block_at(writer, block->offset);
    if (atomic_load(&writer->has_failed) ||
        pwrite(writer->fd, data, DIRECT_BLOCK_SIZE, (off_t)block->offset) == DIRECT_BLOCK_SIZE) {
        return;
    }
    /* A direct write that a limit cuts short fails as unaligned. The cache gives the real cause. */
    fcntl(writer->fd, F_SETFL, 0);
    if (!file_write_at(writer->fd, data, DIRECT_BLOCK_SIZE, block->offset, writer->path,
                       &writer->write_failure)) {
        atomic_store(&writer->has_failed, true);
    }
}

static bool submit_block(direct_writer *writer, failure *why)
{
    if (writer->thread == NULL) {
        writer->thread = executor_with_queues(1U << QUEUE_DISK, why);
        if (writer->thread == NULL) {
            return false;
        }
        fcntl(writer->fd, F_SETFL, O_DIRECT); /* where it is refused, the cache serves */
    }
    direct_block *block = &writer->blocks[writer->start / DIRECT_BLOCK_SIZE % DIRECT_BLOCKS];
    *block = (direct_block){{.run = write_block}, writer, writer->start};
    executor_submit(writer->thread, QUEUE_DISK, &block->work);
    writer->start += DIRECT_BLOCK_SIZE;
    writer->filled = 0;
    while (executor_backlog(writer->thread, QUEUE_DISK) == DIRECT_BLOCKS) {
        executor_collect(writer->thread, 1);
    }
    return !atomic_load(&writer->has_failed) || fail_as(why, &writer->write_failure);
}

bool direct_writer_write(direct_writer *writer, mr_bytes data, uint64_t offset, failure *why)
{
    while (data.size > 0) {
        char *block = block_at(writer, writer->start);
        size_t at = min_u64(offset - writer->start, DIRECT_BLOCK_SIZE);
        size_t step = min_u64(data.size, DIRECT_BLOCK_SIZE - at);
        if (at > writer->filled) {
            memset(block + writer->filled, 0, at - writer->filled);
        }
        memcpy(block + at, data.data, step);
        writer->filled = max_u64(writer->filled, at + step);
        data = mr_bytes_of(data.data + step, data.size - step);
        offset += step;
        if (writer->filled == DIRECT_BLOCK_SIZE && !submit_block(writer, why)) {
            return false;
        }
    }
    return true;
}

bool direct_writer_close(direct_writer *writer, failure *why)
{
    executor_free(writer->thread);
    writer->thread = NULL;
    writer->is_open = false;
    if (atomic_load(&writer->has_failed)) {
        return fail_as(why, &writer->write_failure);
    }
    return (fcntl(writer->fd, F_SETFL, 0) == 0 ||
            fail_errno(why, "cannot write %s", writer->path)) &&
           file_write_at(writer->fd, block_at(writer, writer->start), writer->filled, writer->start,
                         writer->path, why);
}

void direct_writer_free(direct_writer *writer)
{
    region_free(&writer->memory);
}
