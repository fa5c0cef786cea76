/* Keeps a merge within its memory and open files, by first merging neighbours into spilled runs
 * until the rest can be read at once. Neighbours only, so that ties keep the order of the parts. */
#include <stdlib.h>
#include <sys/resource.h>

#include "base/array.h"
#include "result/read/merge.h"

typedef struct cost {
    uint64_t memory;
    uint64_t files;
} cost;

typedef struct plan {
    const merge_request *request;
    merge_input *inputs;
    size_t count;
    cost budget;
    spill_file *spilled;
} plan;

/* What reading an input takes. HDF5 itself has over half a MiB of tables for each open file. */
static cost cost_of(const merge_input *input)
{
    uint64_t memory = 384 * KIB + 2 * input->largest_row;
    const part_file *part = input->part;
    if (part != NULL && part->stored.format == FORMAT_HDF5) {
        bool holds_chunks = part->stored.compress || part->stored.layout == LAYOUT_STRINGS;
        memory += holds_chunks ? 2560 * KIB : 1 * MIB;
    }
    return (cost){memory, part != NULL};
}

static cost add_costs(cost a, cost b)
{
    return (cost){a.memory + b.memory, a.files + b.files};
}

static cost subtract_costs(cost a, cost b)
{
    return (cost){a.memory - b.memory, a.files - b.files};
}

static bool fits(const plan *merge, cost needed)
{
    return needed.memory <= merge->budget.memory && needed.files <= merge->budget.files;
}

static cost find_budget(const plan *merge)
{
    uint64_t largest_row = 0;
    for (size_t i = 0; i < merge->count; i++) {
        largest_row = max_u64(largest_row, merge->inputs[i].largest_row);
    }
    uint64_t for_writing = min_u64(4 * MIB + largest_row, merge->request->memory);
    struct rlimit files = {.rlim_cur = 256};
    getrlimit(RLIMIT_NOFILE, &files);
    /* The other half of the files is left to MPI and to the host program. */
    return (cost){merge->request->memory - for_writing, files.rlim_cur / 2};
}

/* Chooses the neighbours from `first` on that fit, but no more than it takes for `total` to fit,
 * and at least two. Returns how many, and takes their cost from `total`. */
static size_t choose_group(const plan *merge, size_t first, cost *total, merge_input *merged)
{
    cost group = {0};
    size_t count = 0;
    *merged = (merge_input){0};
    for (; first + count < merge->count; count++) {
        const merge_input *next = &merge->inputs[first + count];
        if (count >= 2 && (!fits(merge, add_costs(group, cost_of(next))) ||
                           fits(merge, add_costs(*total, cost_of(merged))))) {
            break;
        }
        group = add_costs(group, cost_of(next));
        *total = subtract_costs(*total, cost_of(next));
        merged->largest_row = max_u64(merged->largest_row, next->largest_row);
    }
    *total = add_costs(*total, cost_of(merged));
    return count;
}

static bool spill_group(plan *merge, size_t first, cost *total, failure *why)
{
    merge_input merged;
    merge_input *group = &merge->inputs[first];
    size_t count = choose_group(merge, first, total, &merged);
    row_stream *rows = merge_inputs(group, count, &merge->request->schema, merge->spilled, why);
    bool ok = rows != NULL &&
              spill_write(merge->spilled, merge->request->spill_folder, rows, &merged.run, why);
    row_stream_free(rows);
    group[0] = merged;
    memmove(group + 1, group + count, (merge->count - first - count) * sizeof *group);
    merge->count -= count - 1;
    return ok;
}

static bool spill_until_fit(plan *merge, failure *why)
{
    cost total = {0};
    for (size_t i = 0; i < merge->count; i++) {
        total = add_costs(total, cost_of(&merge->inputs[i]));
    }
    merge->budget = find_budget(merge);
    for (size_t first = 0; merge->count > 2 && !fits(merge, total); first++) {
        if (first + 1 >= merge->count) {
            first = 0;
        }
        if (!spill_group(merge, first, &total, why)) {
            return false;
        }
    }
    return true;
}

row_stream *merge_parts(const merge_request *request, failure *why)
{
    plan merge = {.request = request,
                  .inputs = array_new(request->part_count, sizeof *merge.inputs, why),
                  .spilled = array_new(1, sizeof *merge.spilled, why)};
    row_stream *rows = NULL;
    if (merge.inputs != NULL && merge.spilled != NULL) {
        for (; merge.count < request->part_count; merge.count++) {
            const part_file *part = &request->parts[merge.count];
            merge.inputs[merge.count] =
                (merge_input){.part = part, .largest_row = part->summary.largest_row};
        }
        if (!schema_is_sorted(&request->schema) || spill_until_fit(&merge, why)) {
            rows = merge_inputs(merge.inputs, merge.count, &request->schema, merge.spilled, why);
        }
    }
    if (rows != NULL) {
        merge_adopt_spill(rows, merge.spilled);
    } else if (merge.spilled != NULL) {
        spill_close(merge.spilled);
        free(merge.spilled);
    }
    free(merge.inputs);
    return rows;
}
