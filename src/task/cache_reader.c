#include "task/cache_reader.h"

#include <stdlib.h>

#include "base/array.h"

struct cache_reader {
    const mr_job *source;
    key_order order;
    stage_reader rows;
    record ahead; /* a row that mr_find_cached has read, and not given */
    bool is_ahead;
    cache_reader *next;
};

void cached_partition_encode(uint32_t stage, const char *path, const part_summary *summary,
                             buffer *out)
{
    buffer_put_u64(out, stage);
    buffer_put_string(out, path);
    part_summary_encode(summary != NULL ? summary : &(part_summary){0}, out);
}

void cache_readers_free(cache_reader *first)
{
    while (first != NULL) {
        cache_reader *next = first->next;
        stage_reader_close(&first->rows);
        free(first);
        first = next;
    }
}

static bool find_partition(const mr_task *task, const mr_job *source, stage_partition *found)
{
    for (cursor in = cursor_over(task->cached); in.rest.size > 0 && !in.failed;) {
        uint32_t stage = cursor_u32(&in);
        *found = (stage_partition){.number = task->number, .path = cursor_string(&in)};
        part_summary_decode(&in, &found->summary);
        if (!in.failed && source != NULL && source->root == task->job->root &&
            stage == source->number) {
            return true;
        }
    }
    return fail(task->why,
                "the stage %s reads a cache without mr_job_use_cache, or elsewhere than in reduce"
                " or the map of rows with the cache's partitions",
                task->job->name);
}

static key_order order_of_rows(const mr_job *source)
{
    mr_type type = job_result_schema(source).key;
    return type == source->key_type ? job_key_order(source) : (key_order){.type = type};
}

static cache_reader *reader_of(mr_task *task, const mr_job *source)
{
    if (mr_should_stop(task)) {
        return NULL;
    }
    for (cache_reader *reader = task->cache_readers; reader != NULL; reader = reader->next) {
        if (reader->source == source) {
            return reader;
        }
    }
    stage_partition wanted;
    cache_reader *reader =
        find_partition(task, source, &wanted) ? array_new(1, sizeof *reader, task->why) : NULL;
    if (reader == NULL) {
        return NULL;
    }
    *reader = (cache_reader){.source = source,
                             .order = order_of_rows(source),
                             .rows.file = scratch_in(NULL),
                             .next = task->cache_readers};
    task->cache_readers = reader;
    stage_output *held = pass_rows_of(task->shared, source->number);
    return wanted.summary.rows == 0 || stage_reader_open(&reader->rows, held, &wanted, task->why)
               ? reader
               : NULL;
}

static bool read_ahead(mr_task *task, cache_reader *reader)
{
    reader->is_ahead =
        reader->is_ahead || stage_reader_next(&reader->rows, &reader->ahead, task->why);
    return reader->is_ahead;
}

bool mr_next_cached(mr_task *task, const mr_job *source, mr_bytes *key, mr_bytes *value)
{
    cache_reader *reader = reader_of(task, source);
    if (reader == NULL || !read_ahead(task, reader)) {
        return false;
    }
    reader->is_ahead = false;
    *key = reader->ahead.key;
    *value = reader->ahead.value;
    return true;
}

bool mr_find_cached(mr_task *task, const mr_job *source, mr_bytes key, mr_bytes *value)
{
    cache_reader *reader = reader_of(task, source);
    while (reader != NULL && read_ahead(task, reader)) {
        if (type_is_number(reader->order.type) &&
            (key.size != sizeof(uint64_t) || reader->ahead.key.size != key.size)) {
            return fail(task->why, "mr_find_cached needs keys of the cache's type");
        }
        int order = key_compare(&reader->order, reader->ahead.key, key);
        reader->is_ahead = order > 0;
        if (order >= 0) {
            *value = order == 0 ? reader->ahead.value : mr_no_value();
            return order == 0;
        }
    }
    return false;
}
