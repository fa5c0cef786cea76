#include "base/shared_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/quantity.h"

enum {
    LOG_BLOCK = 256 * KIB,
    ENTRY_EDGE = CHECKSUM_ENTRY_KINDS
};

/* Its bytes follow it. */
typedef struct log_entry {
    uint32_t kind;
    uint32_t size;
    uint64_t target; /* the offset of an edge, or the number of a checksum */
} log_entry;

static uint64_t page_size(void)
{
    return (uint64_t)sysconf(_SC_PAGESIZE);
}

bool shared_file_open(shared_file *file, const char *path, const char *log_path, failure *why)
{
    file->fd = open(path, O_WRONLY | O_CLOEXEC);
    if (file->fd < 0) {
        return fail_errno(why, "cannot write %s", path);
    }
    file->path = path;
    return new_file_create(&file->log, log_path, NULL, why);
}

static void flush_log(shared_file *file)
{
    failure *why = &file->log_failure;
    if (buffer_check(&file->unlogged, why) && !failure_is_set(why)) {
        mr_bytes bytes = buffer_bytes(&file->unlogged);
        new_file_write_at(&file->log, bytes.data, bytes.size, file->log.size, why);
    }
    buffer_clear(&file->unlogged);
}

static void add_to_log(void *context, unsigned kind, uint64_t target, mr_bytes bytes)
{
    shared_file *file = context;
    buffer_append(&file->unlogged, &(log_entry){kind, (uint32_t)bytes.size, target},
                  sizeof(log_entry));
    buffer_append(&file->unlogged, bytes.data, bytes.size);
    if (file->unlogged.size >= LOG_BLOCK) {
        flush_log(file);
    }
}

static bool sync_and_close(int fd, const char *path, failure *why)
{
    bool ok = !failure_is_set(why) && (fsync(fd) == 0 || fail_errno(why, "cannot write %s", path));
    return close(fd) == 0 ? ok : ok && fail_errno(why, "cannot write %s", path);
}

bool shared_file_close(shared_file *file, failure *why)
{
    if (file->path != NULL && sync_and_close(file->fd, file->path, why)) {
        flush_log(file);
        if (failure_is_set(&file->log_failure)) {
            fail_as(why, &file->log_failure);
        } else {
            new_file_finish(&file->log, why);
        }
    }
    new_file_abandon(&file->log);
    buffer_free(&file->unlogged);
    writeback_free(&file->recent);
    return !failure_is_set(why);
}

bool shared_file_divert(shared_file *file, checksum *sum, uint64_t number, uint64_t position,
                        failure *why)
{
    return checksum_divert(sum, position, (checksum_sink){add_to_log, file, number}, why);
}

void extent_place(file_extent *extent, shared_file *file, uint64_t start, uint64_t size,
                  size_t block)
{
    *extent = (file_extent){.file = file,
                            .out = {.path = (char *)file->path,
                                    .fd = file->fd,
                                    .recent = &file->recent,
                                    .size = start,
                                    .sent = start},
                            .position = start,
                            .end = start + size,
                            .block = max_u64(block, page_size()),
                            .held = extent->held};
}

/* Stores the bytes that end at the extent's position. */
static bool store(file_extent *extent, const char *data, size_t size, failure *why)
{
    uint64_t start = extent->position - size;
    size_t head = min_u64(size, -start % page_size());
    size_t tail = (size - head) % page_size();
    if (head > 0) {
        add_to_log(extent->file, ENTRY_EDGE, start, mr_bytes_of(data, head));
    }
    if (tail > 0) {
        add_to_log(extent->file, ENTRY_EDGE, extent->position - tail,
                   mr_bytes_of(data + size - tail, tail));
    }
    return size == head + tail ||
           new_file_write_at(&extent->out, data + head, size - head - tail, start + head, why);
}

bool extent_flush(file_extent *extent, failure *why)
{
    bool ok = buffer_check(&extent->held, why) &&
              (extent->held.size == 0 || store(extent, extent->held.data, extent->held.size, why));
    buffer_clear(&extent->held);
    return ok;
}

bool extent_append(file_extent *extent, const void *data, size_t size, failure *why)
{
    if (size > extent->end - extent->position) {
        return fail(why, "the parts have changed since they were measured");
    }
    bool ok = true;
    for (size_t done = 0, step; ok && done < size; done += step) {
        const char *from = (const char *)data + done;
        step = min_u64(size - done, extent->block - extent->position % extent->block);
        extent->position += step;
        if (step == extent->block) {
            ok = store(extent, from, step, why);
        } else {
            buffer_append(&extent->held, from, step);
            ok = extent->position % extent->block != 0 || extent_flush(extent, why);
        }
    }
    return ok;
}

typedef struct completion {
    const char *path;
    int fd;
    checksum_whole *sums;
    size_t sum_count;
    buffer unread;
} completion;

/* Leaves an entry that is not yet whole. */
static bool apply_entries(completion *self, const char *log, failure *why)
{
    size_t used = 0;
    for (log_entry entry; self->unread.size - used >= sizeof entry;
         used += sizeof entry + entry.size) {
        memcpy(&entry, self->unread.data + used, sizeof entry);
        mr_bytes bytes = mr_bytes_of(self->unread.data + used + sizeof entry, entry.size);
        if (self->unread.size - used - sizeof entry < entry.size) {
            break;
        }
        if (entry.kind == ENTRY_EDGE) {
            if (!file_write_at(self->fd, bytes.data, bytes.size, entry.target, self->path, why)) {
                return false;
            }
        } else if (entry.target >= self->sum_count ||
                   !checksum_whole_add(&self->sums[entry.target], entry.kind, bytes)) {
            return fail(why, "%s is damaged", log);
        }
    }
    self->unread.size -= used;
    memmove(self->unread.data, self->unread.data + used, self->unread.size);
    return true;
}

static bool apply_log(completion *self, const char *log, failure *why)
{
    struct stat status = {0};
    int fd = open(log, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && fstat(fd, &status) == 0) || fail_errno(why, "cannot read %s", log);
    for (uint64_t done = 0; ok && done < (uint64_t)status.st_size; done += LOG_BLOCK) {
        size_t size = min_u64(LOG_BLOCK, (uint64_t)status.st_size - done);
        char *place = buffer_reserve(&self->unread, size);
        ok = place != NULL ? file_read_at(fd, place, size, done, log, why) : fail_memory(why);
        self->unread.size += ok ? size : 0;
        ok = ok && apply_entries(self, log, why);
    }
    if (fd >= 0) {
        close(fd);
    }
    return ok && (self->unread.size == 0 || fail(why, "%s is truncated", log));
}

bool shared_file_complete(const char *path, const string_list *logs, size_t sum_count, buffer *sums,
                          failure *why)
{
    completion self = {path, open(path, O_WRONLY | O_CLOEXEC), NULL, sum_count, {0}};
    if (self.fd < 0) {
        return fail_errno(why, "cannot write %s", path);
    }
    self.sums = array_new(sum_count, sizeof *self.sums, why);
    bool ok = self.sums != NULL;
    for (size_t i = 0; ok && i < logs->count; i++) {
        ok = apply_log(&self, logs->items[i], why);
    }
    for (size_t i = 0; self.sums != NULL && i < sum_count; i++) {
        sums->failed |= self.sums[i].pending.failed;
        buffer_append(sums, &(uint64_t){checksum_whole_end(&self.sums[i])}, sizeof(uint64_t));
    }
    free(self.sums);
    buffer_free(&self.unread);
    return sync_and_close(self.fd, path, why) && buffer_check(sums, why);
}
