/* Where the inputs cannot all be read at once, some are first merged into runs, until the rest can.
 * Only neighbours are merged, so that equal keys keep their order. */
#include "sort/merge.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/array.h"
#include "sort/loser_tree.h"
#include "sort/run.h"

typedef struct merge_input {
    const void *file; /* NULL for a run */
    run spilled;
    uint64_t memory;
    uint64_t largest_record;
} merge_input;

struct merge {
    loser_tree tree;
    record_source *(*open_file)(const void *file, failure *why);
    merge_input *inputs;
    size_t count;
    size_t opened;
    scratch *runs_file; /* the caller's, or `own_file` */
    scratch own_file;
};

typedef struct cost {
    uint64_t memory;
    uint64_t files;
} cost;

static cost cost_of(const merge_input *inputs, size_t count)
{
    cost sum = {0};
    for (size_t i = 0; i < count; i++) {
        sum.memory += inputs[i].memory;
        sum.files += inputs[i].file != NULL;
    }
    return sum;
}

static bool fits(cost needed, cost budget)
{
    return needed.memory <= budget.memory && needed.files <= budget.files;
}

static merge_input input_of(run spilled)
{
    return (merge_input){NULL, spilled, run_memory(spilled.largest_block), spilled.largest_block};
}

static bool open_inputs(merge *merging, size_t first, size_t count, failure *why)
{
    bool ok = loser_tree_reserve(&merging->tree, count, why);
    for (size_t i = first; ok && i < first + count; i++) {
        const merge_input *input = &merging->inputs[i];
        record_source *source = input->file != NULL
                                    ? merging->open_file(input->file, why)
                                    : run_open(merging->runs_file, input->spilled, why);
        ok = source != NULL && loser_tree_add(&merging->tree, source, why);
    }
    return ok;
}

/* How many inputs to merge from `first` on: as many as fit, but no more than it takes for the rest
 * to fit too, and at least two. */
static size_t choose_group(const merge *merging, size_t first, cost budget)
{
    const cost total = cost_of(merging->inputs, merging->count);
    cost group = {0};
    uint64_t largest_block = RUN_BLOCK_SIZE;
    size_t count = 0;
    for (; first + count < merging->count; count++) {
        const merge_input *next = &merging->inputs[first + count];
        cost rest = {total.memory - group.memory + run_memory(largest_block),
                     total.files - group.files};
        group.memory += next->memory;
        group.files += next->file != NULL;
        if (count >= 2 && (!fits(group, budget) || fits(rest, budget))) {
            break;
        }
        largest_block = max_u64(largest_block, next->largest_record);
    }
    return count;
}

/* Replaces these inputs by one run. */
static bool spill_group(merge *merging, size_t first, size_t count, failure *why)
{
    run_writer writer = {.file = merging->runs_file};
    run merged = {0};
    bool ok = open_inputs(merging, first, count, why);
    for (record pair; ok && loser_tree_next(&merging->tree, &pair, why);) {
        ok = run_writer_add(&writer, pair, why);
    }
    ok = ok && !failure_is_set(why) && run_writer_end(&writer, &merged, why);
    run_writer_free(&writer);
    loser_tree_clear(&merging->tree);

    merge_input *group = &merging->inputs[first];
    for (size_t i = 0; ok && i < count; i++) {
        if (group[i].spilled.size > 0) {
            scratch_discard(merging->runs_file, group[i].spilled.offset, group[i].spilled.size);
        }
    }
    group[0] = input_of(merged);
    memmove(group + 1, group + count, (merging->count - first - count) * sizeof *group);
    merging->count -= count - 1;
    return ok;
}

static bool open_all(merge *merging, size_t memory, failure *why)
{
    struct rlimit files = {.rlim_cur = 256};
    getrlimit(RLIMIT_NOFILE, &files);
    /* The other half of the files is left to MPI and to the host program. */
    const cost budget = {memory, files.rlim_cur / 2};
    size_t first = 0;
    while (merging->count > 2 && !fits(cost_of(merging->inputs, merging->count), budget)) {
        if (!spill_group(merging, first, choose_group(merging, first, budget), why)) {
            return false;
        }
        first = first + 2 < merging->count ? first + 1 : 0;
    }
    merging->opened = merging->count;
    return open_inputs(merging, 0, merging->count, why);
}

/* Takes over `inputs`, which is NULL if there was no memory for it. */
static merge *start(merge_input *inputs, size_t count, const merge_settings *settings,
                    scratch *runs_file, failure *why)
{
    merge *merging = inputs != NULL ? array_new(1, sizeof *merging, why) : NULL;
    if (merging == NULL) {
        free(inputs);
        return NULL;
    }
    *merging = (merge){.tree.stop = settings->stop,
                       .open_file = settings->open_file,
                       .inputs = inputs,
                       .count = count,
                       .runs_file = runs_file != NULL ? runs_file : &merging->own_file,
                       .own_file = scratch_in(settings->spill_folder)};
    if (settings->order != NULL) {
        merging->tree.order = *settings->order;
        if (!open_all(merging, settings->memory, why)) {
            merge_close(merging);
            return NULL;
        }
    }
    return merging;
}

merge *merge_open_files(const merge_file *files, size_t count, const merge_settings *settings,
                        failure *why)
{
    merge_input *inputs = array_new(count, sizeof *inputs, why);
    for (size_t i = 0; inputs != NULL && i < count; i++) {
        inputs[i] = (merge_input){files[i].file, {0}, files[i].memory, files[i].largest_record};
    }
    return start(inputs, count, settings, NULL, why);
}

merge *merge_open(scratch *file, const run *runs, size_t count, const key_order *order,
                  size_t memory, failure *why)
{
    merge_input *inputs = array_new(count, sizeof *inputs, why);
    for (size_t i = 0; inputs != NULL && i < count; i++) {
        inputs[i] = input_of(runs[i]);
    }
    return start(inputs, count, &(merge_settings){.order = order, .memory = memory}, file, why);
}

bool merge_next(merge *merging, record *pair, failure *why)
{
    while (!loser_tree_next(&merging->tree, pair, why)) {
        loser_tree_clear(&merging->tree);
        if (failure_is_set(why) || merging->opened == merging->count ||
            !open_inputs(merging, merging->opened++, 1, why)) {
            merging->opened = merging->count;
            return false;
        }
    }
    return true;
}

void merge_close(merge *merging)
{
    if (merging != NULL) {
        loser_tree_clear(&merging->tree);
        scratch_close(&merging->own_file);
        free(merging->inputs);
        free(merging);
    }
}
