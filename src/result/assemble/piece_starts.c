/* Choosing the rows at which the pieces begin, so that they are of about the same size. */
#include "result/assemble/plan.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"

enum {
    SAMPLES_PER_PIECE = 8
};

size_t piece_starts_samples(uint32_t pieces)
{
    return (size_t)pieces * SAMPLES_PER_PIECE;
}

int piece_start_compare(const result_schema *schema, const piece_start *a, const piece_start *b)
{
    int sign = schema_is_sorted(schema) ? schema_compare(schema, a->key, b->key) : 0;
    if (sign != 0) {
        return sign;
    }
    return a->part != b->part ? (a->part > b->part) - (a->part < b->part)
                              : (a->row > b->row) - (a->row < b->row);
}

static int compare_samples(const void *a, const void *b, void *schema)
{
    return piece_start_compare(schema, a, b);
}

static bool read_key(part_file part, uint64_t row, buffer *keys, failure *why)
{
    part.rows_before = row;
    part.rows_after = part.summary.rows - row - 1;
    record_source *source = part_open(&part, why);
    bool ok = source != NULL && source->fill(source, why);
    if (ok) {
        buffer_put_bytes(keys, source->batch[0].key);
    }
    source_free(source);
    return ok && buffer_check(keys, why);
}

/* One row from each of `count` equal runs of all the parts' rows. Its place in the run varies,
 * since parts that were spread by a hash have much the same key at the same place. */
static bool take_samples(const assembly_plan *plan, piece_start *samples, size_t count,
                         buffer *keys, failure *why)
{
    const double golden_ratio = 0.6180339887498949;
    bool is_sorted = schema_is_sorted(&plan->parts->schema);
    uint64_t rows = 0;
    for (size_t i = 0; i < plan->part_count; i++) {
        rows += plan->parts[i].summary.rows;
    }
    uint64_t before = 0;
    for (size_t i = 0, part = 0; i < count; i++) {
        double share = ((double)i + fmod((double)i * golden_ratio, 1)) / (double)count;
        uint64_t row = min_u64((uint64_t)(share * (double)rows), rows - 1);
        while (row - before >= plan->parts[part].summary.rows) {
            before += plan->parts[part++].summary.rows;
        }
        samples[i] = (piece_start){mr_string(""), part, row - before};
        if (is_sorted && !read_key(plan->parts[part], row - before, keys, why)) {
            return false;
        }
    }
    cursor in = cursor_over(buffer_bytes(keys));
    for (size_t i = 0; is_sorted && i < count; i++) {
        samples[i].key = cursor_bytes(&in);
    }
    return true;
}

bool piece_starts_choose(assembly_plan *plan, buffer *keys, failure *why)
{
    size_t count = piece_starts_samples(plan->pieces);
    plan->starts = array_new(count, sizeof *plan->starts, why);
    if (plan->starts == NULL || !take_samples(plan, plan->starts, count, keys, why)) {
        return false;
    }
    qsort_r(plan->starts, count, sizeof *plan->starts, compare_samples, &plan->parts->schema);
    for (size_t piece = 0; piece < plan->pieces; piece++) {
        plan->starts[piece] = plan->starts[piece * SAMPLES_PER_PIECE];
    }
    return true;
}
