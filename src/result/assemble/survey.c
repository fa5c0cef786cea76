/* Each task reads a run of whole parts, and so checks their checksums, which a slice cannot. Its
 * file has, for each piece and for the end, the number of rows before that in each of its parts. */
#include "result/assemble/plan.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "hdf5/string_heap.h"
#include "record/row_codec.h"

typedef struct survey {
    const assembly_plan *plan;
    buffer *measures;
    encoded_fields keys;
    mr_column *columns; /* for a slice of a batch */
    size_t part;
    uint64_t rows; /* of the part, before the batch */
} survey;

static size_t first_part(const assembly_plan *plan, size_t task)
{
    return plan->part_count * task / plan->pieces;
}

static bool read_key(survey *self, const mr_batch *batch, size_t row, mr_bytes *key, failure *why)
{
    if (!schema_is_table(&self->plan->parts->schema)) {
        size_t width = field_width(batch->schema->fields);
        *key = width > 0 ? mr_bytes_of((const char *)batch->columns->data + row * width, width)
                         : mr_bytes_at(batch->columns, row);
        return true;
    }
    mr_batch few = batch_slice(batch, row - row % 8, row % 8 + 1, self->columns);
    if (!row_encode_keys(&self->keys, batch->schema, few.columns, few.rows, why)) {
        return false;
    }
    *key = self->keys.rows[row % 8];
    return true;
}

/* Moves `*end` on to the first row of the batch that is not before `next`. */
static bool find_end(survey *self, const mr_batch *batch, const piece_start *next, size_t *end,
                     failure *why)
{
    const result_schema *schema = &self->plan->parts->schema;
    for (size_t limit = batch->rows, row = limit - 1; *end < limit; row = (*end + limit) / 2) {
        piece_start here = {.part = self->part, .row = self->rows + row};
        if (schema_is_sorted(schema) && !read_key(self, batch, row, &here.key, why)) {
            return false;
        }
        if (piece_start_compare(schema, &here, next) < 0) {
            *end = row + 1;
        } else {
            limit = row;
        }
    }
    return true;
}

static column_measure measure_rows(const mr_field *field, const mr_column *column, size_t first,
                                   size_t end)
{
    column_measure found = {.rows = end - first, .largest = field_width(field)};
    for (size_t row = first; column->validity != NULL && row < end; row++) {
        found.nulls += mr_is_null(column, row);
    }
    if (!field_is_variable(field)) {
        return found;
    }
    for (size_t row = first; row < end; row++) {
        size_t size = (size_t)(column->offsets[row + 1] - column->offsets[row]);
        found.short_heap += heap_short_size(size);
        found.long_heap += heap_long_size(size);
        found.largest = max_u64(found.largest, size);
    }
    found.text = (size_t)(column->offsets[end] - column->offsets[first]);
    return found;
}

/* `cuts` has an entry for each piece and for the end, `stride` apart. */
static bool survey_part(survey *self, uint64_t *cuts, size_t stride, const interrupt *stop,
                        failure *why)
{
    const assembly_plan *plan = self->plan;
    batch_source *rows = hdf5_batches_open(&plan->parts[self->part], &(part_selection){0}, why);
    bool ok = rows != NULL;
    size_t piece = 0;
    self->rows = 0;
    for (const mr_batch *batch; ok && (batch = rows->next(rows, why)) != NULL;) {
        for (size_t first = 0, end; ok && first < batch->rows; first = end) {
            end = piece + 1 < plan->pieces ? first : batch->rows;
            ok = end == batch->rows || find_end(self, batch, &plan->starts[piece + 1], &end, why);
            for (size_t i = 0; end > first && i < measured_columns(plan); i++) {
                column_measure found =
                    measure_rows(&batch->schema->fields[i], &batch->columns[i], first, end);
                measure_add(measure_of(self->measures, plan, piece, i), &found);
            }
            if (ok && end < batch->rows) {
                cuts[++piece * stride] = self->rows + end;
            }
        }
        self->rows += batch->rows;
        ok = ok && interrupt_check(stop, why);
    }
    while (piece < plan->pieces) {
        cuts[++piece * stride] = self->rows;
    }
    batch_source_free(rows);
    return !failure_is_set(why);
}

bool survey_run(const assembly_plan *plan, const assembly_task *task, const char *path,
                buffer *answer, failure *why)
{
    size_t first = first_part(plan, task->number);
    size_t count = first_part(plan, task->number + 1) - first;
    size_t size = (plan->pieces + 1) * count * sizeof(uint64_t);
    uint64_t *cuts = array_new(size, 1, why);
    survey self = {.plan = plan, .measures = answer};
    self.columns = array_new(plan->parts->schema.table.count, sizeof *self.columns, why);
    buffer_append(answer, plan->measures.data, plan->measures.size); /* zeros as yet */
    bool ok = cuts != NULL && self.columns != NULL && buffer_check(answer, why);
    for (size_t i = 0; ok && i < count; i++) {
        self.part = first + i;
        ok = survey_part(&self, cuts + i, count, task->stop, why);
    }
    ok = ok && file_replace(path, mr_bytes_of(cuts, size), false, why);
    encoded_fields_free(&self.keys);
    free(self.columns);
    free(cuts);
    return ok;
}

static bool read_cuts(const char *path, uint64_t *cuts, size_t count, uint32_t piece, failure *why)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_errno(why, "cannot read %s", path);
    }
    size_t size = count * sizeof *cuts;
    bool ok = file_read_at(fd, cuts, 2 * size, piece * size, path, why);
    close(fd);
    return ok;
}

bool survey_slice_parts(assembly_plan *plan, uint32_t piece, failure *why)
{
    uint64_t *cuts = array_new(2 * divide_up(plan->part_count, plan->pieces), sizeof *cuts, why);
    bool ok = cuts != NULL;
    size_t kept = 0;
    for (size_t task = 0; ok && task < plan->surveys.count; task++) {
        size_t first = first_part(plan, task);
        size_t count = first_part(plan, task + 1) - first;
        ok = count == 0 || read_cuts(plan->surveys.items[task], cuts, count, piece, why);
        for (size_t i = 0; ok && i < count; i++) {
            part_file part = plan->parts[first + i];
            part.rows_before = cuts[i];
            part.rows_after = part.summary.rows - cuts[count + i];
            if (cuts[i] < cuts[count + i]) {
                plan->parts[kept++] = part;
            }
        }
    }
    plan->part_count = kept;
    free(cuts);
    return ok;
}
