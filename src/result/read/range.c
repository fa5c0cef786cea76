#include "result/read/range.h"

#include <stdlib.h>

#include "base/array.h"

typedef struct visitor {
    row_visit_fn *visit_row; /* one of these two */
    batch_visit_fn *visit_batch;
    void *context;
    const size_t *columns;
    size_t column_count;
    bool stopped;
} visitor;

/* What to read of one part. */
typedef struct part_share {
    const part_file *part;
    uint64_t skipped; /* if none are, the part is read to its end */
    row_range rows;
} part_share;

static bool wants_more(const visitor *to, const part_share *share)
{
    return !to->stopped && (share->skipped == 0 || share->rows.first < share->rows.end);
}

static bool visit_rows(part_share share, visitor *to, failure *why)
{
    record_source *source = share.skipped > 0 ? hdf5_reader_open(share.part, share.skipped, why)
                                              : part_open(share.part, why);
    row_range *rows = &share.rows;
    bool ok = source != NULL;
    while (ok && wants_more(to, &share) && (ok = source->fill(source, why)) && source->count > 0) {
        for (size_t i = 0; i < source->count && rows->first < rows->end && !to->stopped; i++) {
            to->stopped = !to->visit_row(to->context, &source->batch[i], rows->first++);
        }
    }
    source_free(source);
    return ok;
}

static bool visit_batches(part_share share, visitor *to, failure *why)
{
    const part_file *part = share.part;
    size_t count = to->column_count;
    bool reads_all = part->stored.format != FORMAT_HDF5;
    mr_field *fields = array_new(count, sizeof *fields, why);
    mr_column *columns = array_new(count, sizeof *columns, why);
    part_merge_request whole = {.parts = part, .part_count = 1, .schema = part->schema};
    batch_source *source =
        reads_all
            ? part_merge_batches(&whole, why)
            : hdf5_batches_open(part, &(part_selection){share.skipped, to->columns, count}, why);
    const mr_batch *batch = NULL;
    while (fields != NULL && columns != NULL && source != NULL && wants_more(to, &share) &&
           (batch = source->next(source, why)) != NULL) {
        mr_batch shown = *batch;
        mr_schema projected = {fields, count, 0};
        if (reads_all && to->columns != NULL) {
            for (size_t i = 0; i < count; i++) {
                fields[i] = batch->schema->fields[to->columns[i]];
                columns[i] = batch->columns[to->columns[i]];
            }
            shown = (mr_batch){&projected, columns, 0};
        }
        shown.rows = min_u64(batch->rows, share.rows.end - share.rows.first);
        to->stopped = shown.rows > 0 && !to->visit_batch(to->context, &shown, share.rows.first);
        share.rows.first += shown.rows;
    }
    batch_source_free(source);
    free(fields);
    free(columns);
    return !failure_is_set(why);
}

static bool visit_parts(const result *opened, row_range rows, visitor *to, failure *why)
{
    bool ok = true;
    uint64_t start = 0;
    for (size_t i = 0; ok && i < result_part_count(opened) && start < rows.end && !to->stopped;
         i++) {
        const part_file *part = result_get_part(opened, i);
        bool can_skip = part->stored.format == FORMAT_HDF5;
        uint64_t first = max_u64(rows.first, start);
        part_share share = {part, first - start, {first, can_skip ? rows.end : UINT64_MAX}};
        start += part->summary.rows;
        if (start > rows.first && (can_skip || share.skipped == 0)) {
            ok = (to->visit_row != NULL ? visit_rows : visit_batches)(share, to, why);
        }
    }
    return ok;
}

bool result_visit_rows(const result *opened, row_range rows, row_visit_fn *visit, void *context,
                       failure *why)
{
    return visit_parts(opened, rows, &(visitor){.visit_row = visit, .context = context}, why);
}

bool result_visit_batches(const result *opened, row_range rows, const size_t *columns, size_t count,
                          batch_visit_fn *visit, void *context, failure *why)
{
    return visit_parts(opened, rows, &(visitor){NULL, visit, context, columns, count, false}, why);
}

bool result_visit_merged_rows(const part_merge_request *parts, row_visit_fn *visit, void *context,
                              failure *why)
{
    merge *rows = part_merge(parts, why);
    record row;
    uint64_t number = 0;
    while (rows != NULL && merge_next(rows, &row, why) && visit(context, &row, number)) {
        number++;
    }
    merge_close(rows);
    return !failure_is_set(why);
}

bool result_visit_merged_batches(const part_merge_request *parts, batch_visit_fn *visit,
                                 void *context, failure *why)
{
    batch_source *rows = part_merge_batches(parts, why);
    const mr_batch *batch = NULL;
    uint64_t number = 0;
    while (rows != NULL && (batch = rows->next(rows, why)) != NULL &&
           visit(context, batch, number)) {
        number += batch->rows;
    }
    batch_source_free(rows);
    return !failure_is_set(why);
}
