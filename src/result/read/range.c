#include "result/read/range.h"

#include "base/array.h"
#include "result/read/part_reader.h"

typedef struct visitor {
    row_visit_fn *visit;
    void *context;
    uint64_t first;
    uint64_t end;
    bool stopped;
} visitor;

/* `start` is the number of the part's first row. */
static bool visit_part(const part_file *part, uint64_t start, visitor *to, failure *why)
{
    bool has_first_row = to->first <= start;
    bool can_skip = part->stored.format == FORMAT_HDF5;
    if (!has_first_row && !can_skip) {
        return true;
    }
    uint64_t number = max_u64(to->first, start);
    uint64_t end = can_skip ? to->end : UINT64_MAX;
    record_source *source =
        can_skip ? hdf5_reader_open(part, number - start, why) : part_open(part, why);
    bool ok = source != NULL;
    while (ok && !to->stopped && (has_first_row || number < end) &&
           (ok = source->fill(source, why)) && source->count > 0) {
        for (size_t i = 0; i < source->count && number < end && !to->stopped; i++) {
            to->stopped = !to->visit(to->context, &source->batch[i], number++);
        }
    }
    source_free(source);
    return ok;
}

bool result_visit_rows(const result *opened, uint64_t first, uint64_t end, row_visit_fn *visit,
                       void *context, failure *why)
{
    visitor to = {visit, context, first, end, false};
    uint64_t start = 0;
    for (size_t i = 0; i < result_part_count(opened) && start < end && !to.stopped; i++) {
        const part_file *part = result_get_part(opened, i);
        if (start + part->summary.rows > first && !visit_part(part, start, &to, why)) {
            return false;
        }
        start += part->summary.rows;
    }
    return true;
}
