#include "task/stage_output.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/hash.h"
#include "base/spare_regions.h"
#include "sort/run.h"

/* A partition's first rows are in memory, and the rest in a run. */
typedef struct held_partition {
    uint32_t partition;
    uint64_t path_hash; /* tells the attempts of a partition apart, where they wrote files */
    size_t start;
    size_t end;
    run overflow;
} held_partition;

struct stage_output {
    size_t memory_limit;
    atomic_size_t *pool; /* or NULL */
    size_t reserve;
    pid_t file_holder; /* the process that holds copies of files, or 0 */
    region memory;
    uint32_t purpose;
    size_t used;
    scratch spill_file;
    held_partition *partitions;
    size_t count;
    size_t capacity;

    /* The partition being written. */
    bool is_held;
    held_partition current;
    size_t memory_end;
    run_writer spill; /* its file is NULL while rows go to memory */
    scratch named_file;
    run_writer named; /* its file is NULL without a path */
    uint64_t rows;
};

stage_output *stage_output_new(size_t memory, const char *scratch_folder, failure *why)
{
    stage_output *rows = array_new(1, sizeof *rows, why);
    if (rows != NULL) {
        rows->memory_limit = memory;
        rows->purpose = SPARE_STAGE_OUTPUT;
        rows->spill_file = scratch_in(scratch_folder);
    }
    return rows;
}

void stage_output_free(stage_output *rows)
{
    if (rows != NULL) {
        if (rows->pool != NULL) {
            atomic_fetch_add(rows->pool, rows->used);
        }
        region_recycle(&rows->memory, rows->purpose, rows->used);
        scratch_close(&rows->spill_file);
        free(rows->partitions);
        free(rows);
    }
}

void stage_output_share_memory(stage_output *rows, uint32_t stage, atomic_size_t *pool,
                               size_t reserve)
{
    rows->purpose = SPARE_STAGE_OUTPUT + stage;
    rows->pool = pool;
    rows->reserve = reserve;
}

void stage_output_hold_files(stage_output *rows)
{
    rows->file_holder = getpid();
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

static uint64_t hash_path(const char *path)
{
    return hash_bytes(mr_string(path), 0);
}

static bool begin_holding(stage_output *rows, uint32_t partition, const char *path, failure *why)
{
    rows->is_held = true;
    rows->current = (held_partition){partition, hash_path(path), rows->used, rows->used, {0}};
    size_t left = rows->pool != NULL ? atomic_load(rows->pool) : SIZE_MAX;
    rows->memory_end =
        rows->used + min_u64(rows->memory_limit - rows->used, left - min_u64(left, rows->reserve));
    return region_reuse(&rows->memory, rows->purpose, rows->memory_limit, why);
}

bool stage_output_begin(stage_output *rows, uint32_t partition, const char *path, failure *why)
{
    rows->rows = 0;
    rows->is_held = false;
    if ((path == NULL || rows->file_holder == getpid()) &&
        !begin_holding(rows, partition, path != NULL ? path : "", why)) {
        return false;
    }
    if (path != NULL && open_named(&rows->named_file, path, O_WRONLY | O_CREAT | O_EXCL, why)) {
        rows->named.file = &rows->named_file;
    }
    return path == NULL || rows->named.file != NULL;
}

static bool hold_row(stage_output *rows, record pair, failure *why)
{
    if (rows->spill.file == NULL) {
        size_t size = record_size(pair);
        if (size <= rows->memory_end - rows->current.end) {
            record_write(rows->memory.data + rows->current.end, pair);
            rows->current.end += size;
            return true;
        }
        rows->spill.file = &rows->spill_file;
    }
    return run_writer_add(&rows->spill, pair, why);
}

bool stage_output_add(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    record pair = {key, value};
    stage_output *rows = context;
    rows->rows++;
    return (!rows->is_held || hold_row(rows, pair, why)) &&
           (rows->named.file == NULL || run_writer_add(&rows->named, pair, why));
}

void stage_output_abandon(stage_output *rows)
{
    if (rows->spill.file != NULL) {
        scratch_rewind(&rows->spill_file, rows->spill_file.size);
    }
    run_writer_free(&rows->spill);
    run_writer_free(&rows->named);
    rows->spill = rows->named = (run_writer){0};
    scratch_close(&rows->named_file);
}

static bool close_named(scratch *file, failure *why)
{
    int fd = file->fd;
    file->fd = -1;
    return close(fd) == 0 || fail_errno(why, "cannot write %s", file->label);
}

static bool end_holding(stage_output *rows, failure *why)
{
    held_partition *current = &rows->current;
    if ((rows->spill.file != NULL && !run_writer_end(&rows->spill, &current->overflow, why)) ||
        !ARRAY_APPEND(rows->partitions, rows->count, rows->capacity, *current, why)) {
        return false;
    }
    rows->used = current->end;
    if (rows->pool != NULL) {
        atomic_fetch_sub(rows->pool, current->end - current->start);
    }
    return true;
}

bool stage_output_end(stage_output *rows, part_summary *summary, uint64_t *spilled, failure *why)
{
    const held_partition *held = &rows->current;
    bool is_named = rows->named.file != NULL;
    run file = {0};
    bool ok = (!is_named ||
               (run_writer_end(&rows->named, &file, why) && close_named(&rows->named_file, why))) &&
              (!rows->is_held || end_holding(rows, why));
    *summary = (part_summary){
        .rows = rows->rows,
        .bytes = is_named ? file.size : held->end - held->start + held->overflow.size,
        .largest_row = is_named ? file.largest_block : held->overflow.largest_block};
    *spilled += rows->is_held ? held->overflow.size : 0;
    stage_output_abandon(rows);
    return ok;
}

static const held_partition *find_held(const stage_output *rows, const stage_partition *wanted)
{
    uint64_t path_hash = hash_path(wanted->path);
    for (size_t after = rows != NULL ? rows->count : 0; after > 0; after--) {
        const held_partition *held = &rows->partitions[after - 1];
        if (held->partition == wanted->number && held->path_hash == path_hash) {
            return held;
        }
    }
    return NULL;
}

static bool read_file(const char *path, const part_summary *summary, record_sink sink, failure *why)
{
    return stage_output_send(NULL, &(stage_partition){0, path, *summary}, sink, why);
}

/* For a partition whose rank was lost, or that a checkpoint holds. */
static bool load_file(stage_output *rows, const stage_partition *wanted, failure *why)
{
    bool ok =
        begin_holding(rows, wanted->number, wanted->path, why) &&
        read_file(wanted->path, &wanted->summary, (record_sink){stage_output_add, rows}, why) &&
        end_holding(rows, why);
    stage_output_abandon(rows);
    return ok;
}

bool stage_reader_open(stage_reader *reader, stage_output *rows, const stage_partition *wanted,
                       failure *why)
{
    *reader = (stage_reader){.file = scratch_in(NULL)};
    bool has_file = *wanted->path != '\0';
    if (has_file && rows != NULL && rows->file_holder == getpid() &&
        find_held(rows, wanted) == NULL && !load_file(rows, wanted, why)) {
        return false;
    }
    const held_partition *held = find_held(rows, wanted);
    if (held != NULL) {
        reader->next = rows->memory.data + held->start;
        reader->end = rows->memory.data + held->end;
        return held->overflow.size == 0 ||
               (reader->source = run_open(&rows->spill_file, held->overflow, why)) != NULL;
    }
    if (!has_file) {
        return fail(why, "this rank does not hold the rows of partition %" PRIu32, wanted->number);
    }
    run stored = {0, wanted->summary.bytes, wanted->summary.largest_row};
    return open_named(&reader->file, wanted->path, O_RDONLY, why) &&
           (reader->source = run_open(&reader->file, stored, why)) != NULL;
}

bool stage_reader_next(stage_reader *reader, record *row, failure *why)
{
    if (reader->next != reader->end) {
        *row = record_at(reader->next);
        reader->next += record_size(*row);
        return true;
    }
    record_source *source = reader->source;
    if (source == NULL) {
        return false;
    }
    if (reader->taken == source->count) {
        reader->taken = 0;
        if (!source->fill(source, why) || source->count == 0) {
            return false;
        }
    }
    *row = source->batch[reader->taken++];
    return true;
}

void stage_reader_close(stage_reader *reader)
{
    source_free(reader->source);
    scratch_close(&reader->file);
}

bool stage_output_send(stage_output *rows, const stage_partition *wanted, record_sink sink,
                       failure *why)
{
    stage_reader reader;
    bool goes_on = stage_reader_open(&reader, rows, wanted, why);
    for (record row; goes_on && stage_reader_next(&reader, &row, why);) {
        goes_on = sink.take(sink.context, row.key, row.value, why);
    }
    stage_reader_close(&reader);
    return !failure_is_set(why);
}

static bool ignore_row(void *context, mr_bytes key, mr_bytes value, failure *why)
{
    (void)context, (void)key, (void)value, (void)why;
    return true;
}

bool stage_output_verify_file(const char *path, const part_summary *summary, failure *why)
{
    return read_file(path, summary, (record_sink){ignore_row, NULL}, why);
}
