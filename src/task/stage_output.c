#include "task/stage_output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/region.h"
#include "sort/run.h"

/* A partition's first rows are in memory, and the rest in a run. */
typedef struct held_partition {
    uint32_t partition;
    size_t start;
    size_t end;
    run overflow;
} held_partition;

struct stage_output {
    size_t memory_limit;
    region memory;
    size_t used;
    scratch spill_file;
    held_partition *partitions;
    size_t count;
    size_t capacity;

    /* The partition being written. */
    held_partition current;
    scratch named_file;
    run_writer writer; /* its file is NULL while rows go to memory */
    uint64_t rows;
};

stage_output *stage_output_new(size_t memory, const char *scratch_folder, failure *why)
{
    stage_output *rows = array_new(1, sizeof *rows, why);
    if (rows != NULL) {
        rows->memory_limit = memory;
        rows->spill_file = scratch_in(scratch_folder);
    }
    return rows;
}

void stage_output_free(stage_output *rows)
{
    if (rows != NULL) {
        region_free(&rows->memory);
        scratch_close(&rows->spill_file);
        free(rows->partitions);
        free(rows);
    }
}

static bool open_named(scratch *file, const char *path, int flags, failure *why)
{
    *file = (scratch){.folder = path, .label = string_copy(path, why), .fd = -1};
    if (file->label != NULL) {
        file->fd = open(path, flags | O_CLOEXEC, 0600);
    }
    if (file->fd < 0) {
        fail_errno(why, "cannot open %s", path);
        scratch_close(file);
    }
    return file->fd >= 0;
}

bool stage_output_begin(stage_output *rows, uint32_t partition, const char *path, failure *why)
{
    rows->current =
        (held_partition){.partition = partition, .start = rows->used, .end = rows->used};
    rows->rows = 0;
    rows->writer = (run_writer){.file = path != NULL ? &rows->named_file : NULL};
    return path != NULL ? open_named(&rows->named_file, path, O_WRONLY | O_CREAT | O_EXCL, why)
                        : region_ensure(&rows->memory, rows->memory_limit, why);
}

bool stage_output_add(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    record pair = {key, value};
    stage_output *rows = context;
    rows->rows++;
    if (rows->writer.file == NULL) {
        size_t size = record_size(pair);
        if (size <= rows->memory_limit - rows->current.end) {
            record_write(rows->memory.data + rows->current.end, pair);
            rows->current.end += size;
            return true;
        }
        rows->writer.file = &rows->spill_file;
    }
    return run_writer_add(&rows->writer, pair, why);
}

void stage_output_abandon(stage_output *rows)
{
    if (rows->writer.file == &rows->spill_file) {
        scratch_rewind(&rows->spill_file, rows->spill_file.size);
    }
    run_writer_free(&rows->writer);
    scratch_close(&rows->named_file);
}

static bool close_named(scratch *file, failure *why)
{
    int fd = file->fd;
    file->fd = -1;
    return close(fd) == 0 || fail_errno(why, "cannot write %s", file->label);
}

static bool remember(stage_output *rows, failure *why)
{
    held_partition *partitions =
        array_grow(rows->partitions, &rows->capacity, rows->count + 1, sizeof *partitions, why);
    if (partitions == NULL) {
        return false;
    }
    rows->partitions = partitions;
    partitions[rows->count++] = rows->current;
    rows->used = rows->current.end;
    return true;
}

bool stage_output_end(stage_output *rows, part_summary *summary, uint64_t *spilled, failure *why)
{
    held_partition *current = &rows->current;
    bool named = rows->writer.file == &rows->named_file;
    bool ok =
        (rows->writer.file == NULL || run_writer_end(&rows->writer, &current->overflow, why)) &&
        (named ? close_named(&rows->named_file, why) : remember(rows, why));
    *summary = (part_summary){.rows = rows->rows,
                              .bytes = current->end - current->start + current->overflow.size,
                              .largest_row = current->overflow.largest_block};
    *spilled += named ? 0 : current->overflow.size;
    stage_output_abandon(rows);
    return ok;
}

static bool read_run(const scratch *file, run stored, record_sink sink, failure *why)
{
    record_source *source = run_open(file, stored, why);
    bool wanted = source != NULL;
    while (wanted && source->fill(source, why) && source->count > 0) {
        for (size_t i = 0; wanted && i < source->count; i++) {
            wanted = sink.take(sink.context, source->batch[i].key, source->batch[i].value, why);
        }
    }
    source_free(source);
    return !failure_is_set(why);
}

bool stage_output_read(const stage_output *rows, uint32_t partition, record_sink sink, failure *why)
{
    size_t after = rows != NULL ? rows->count : 0;
    while (after > 0 && rows->partitions[after - 1].partition != partition) {
        after--;
    }
    if (after == 0) {
        return fail(why, "this rank does not hold the rows of partition %" PRIu32, partition);
    }
    const held_partition *found = &rows->partitions[after - 1];
    for (size_t at = found->start; at < found->end;) {
        record pair = record_at(rows->memory.data + at);
        at += record_size(pair);
        if (!sink.take(sink.context, pair.key, pair.value, why)) {
            return true;
        }
    }
    return found->overflow.size == 0 || read_run(&rows->spill_file, found->overflow, sink, why);
}

bool stage_output_read_file(const char *path, const part_summary *summary, record_sink sink,
                            failure *why)
{
    scratch file;
    if (!open_named(&file, path, O_RDONLY, why)) {
        return false;
    }
    bool ok = read_run(&file, (run){0, summary->bytes, summary->largest_row}, sink, why);
    scratch_close(&file);
    return ok;
}

static bool ignore_row(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    (void)context, (void)key, (void)value, (void)why;
    return true;
}

bool stage_output_verify_file(const char *path, const part_summary *summary, failure *why)
{
    return stage_output_read_file(path, summary, (record_sink){ignore_row, NULL}, why);
}
