/* The plan keeps an entry for each run of files, not for each split, so its size is bounded by the
 * list's whatever the split size. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "input/list/list.h"
#include "input/list/seek_index.h"
#include "input/split.h"

/* A file that cannot be split is worth a note from this size, and from this many splits' worth. */
#define NOTABLE_SIZE MIB
#define NOTABLE_SPLITS 2

/* A reader looks a little way back from its start, which must not take it to an earlier frame. */
#define START_PAST_SEEK_POINT (16 * KIB)

/* Whole files that make one split, or one file that makes several. */
typedef struct file_run {
    size_t first_file;
    uint32_t file_count;
    uint32_t first_split;
    uint64_t weight;
    bool is_cut;
} file_run;

struct split_plan {
    const input_list *list;
    uint64_t split_size;
    file_run *runs;
    size_t run_count;
    size_t run_capacity;
    uint32_t split_count;
    const uint8_t *parser_states; /* or NULL */
    unsigned elements;            /* a bit for the type of each dataset */
};

static bool fits_last_run(const split_plan *plan, const input_format *format, size_t index)
{
    if (plan->run_count == 0 || format->one_file_per_split) {
        return false;
    }
    const file_run *last = &plan->runs[plan->run_count - 1];
    const input_file *files = plan->list->files;
    return !last->is_cut && last->file_count < SPLIT_MOST_FILES &&
           last->first_file + last->file_count == index &&
           files[last->first_file].site == files[index].site &&
           files[last->first_file].table == files[index].table &&
           last->weight + files[index].expected <= plan->split_size;
}

/* How much of a file's extent goes to each of its splits. */
static uint64_t step_of(const split_plan *plan, const input_file *file)
{
    return file->chunk_size > 0
               ? file->chunk_size
               : max_u64(scale_u64(file->extent, plan->split_size, file->expected), 1);
}

/* Such a file has a split for each of its seek points but the last. */
static bool is_cut_at_frames(const input_file *file)
{
    return file->index.size > 0 && file->chunk_size == 0;
}

static uint64_t count_splits(const split_plan *plan, const input_file *file)
{
    return is_cut_at_frames(file) ? seek_index_count(file->index) - 1
                                  : divide_up(file->extent, step_of(plan, file));
}

static uint64_t start_near_point(mr_bytes index, size_t number)
{
    uint64_t start = seek_index_at(index, number).unpacked;
    if (number == 0 || number + 1 == seek_index_count(index)) {
        return start;
    }
    return start +
           min_u64((seek_index_at(index, number + 1).unpacked - start) / 2, START_PAST_SEEK_POINT);
}

static bool add_run(split_plan *plan, const input_format *format, size_t index, failure *why)
{
    const input_file *file = &plan->list->files[index];
    bool is_cut = file->splitting == SPLIT_BY_RANGES && file->expected > plan->split_size &&
                  (format->is_whole == NULL || !format->is_whole(file->path));
    uint64_t splits = is_cut ? count_splits(plan, file) : 1;
    if (splits > (uint64_t)INT32_MAX - plan->split_count) {
        return refuse(why, "--split-size %" PRIu64 " makes more than %d splits: use a larger one",
                      plan->split_size, INT32_MAX);
    }
    file_run *runs =
        array_grow(plan->runs, &plan->run_capacity, plan->run_count + 1, sizeof *runs, why);
    if (runs == NULL) {
        return false;
    }
    plan->runs = runs;
    runs[plan->run_count++] = (file_run){index, 1, plan->split_count, file->expected, is_cut};
    plan->split_count += (uint32_t)splits;
    return true;
}

static bool add_file(split_plan *plan, const input_format *format, size_t index, failure *why)
{
    const input_file *file = &plan->list->files[index];
    if (fits_last_run(plan, format, index)) {
        plan->runs[plan->run_count - 1].file_count++;
        plan->runs[plan->run_count - 1].weight += file->expected;
        return true;
    }
    return (file->extent == 0 && !file->format->reads_empty_files && !format->announces_files) ||
           add_run(plan, format, index, why);
}

static void note_largest_whole_file(const split_plan *plan, note_sink notes)
{
    const input_file *largest = NULL;
    for (size_t i = 0; i < plan->list->count; i++) {
        const input_file *file = &plan->list->files[i];
        if ((file->splitting == WHOLE_AS_PACKED || file->splitting == WHOLE_AS_ENCODED) &&
            (largest == NULL || file->expected > largest->expected)) {
            largest = file;
        }
    }
    if (largest != NULL && largest->expected >= NOTABLE_SIZE &&
        largest->expected / NOTABLE_SPLITS >= plan->split_size) {
        note(notes, NOTE_WARNING, "unsplittable input",
             "%s cannot be split, %s, so one rank reads all of it; several smaller files would be "
             "read in parallel",
             largest->path, largest->is_packed ? "being packed" : "in its encoding");
    }
}

split_plan *split_plan_make(const input_list *files, const input_format *format,
                            uint64_t split_size, note_sink notes, failure *why)
{
    split_plan *plan = array_new(1, sizeof *plan, why);
    if (plan == NULL) {
        return NULL;
    }
    plan->list = files;
    plan->split_size = max_u64(split_size, format->takes_heads ? LEAST_SPLIT_WITH_HEAD : 1);
    for (size_t i = 0; i < files->count; i++) {
        plan->elements |= 1U << files->files[i].element;
        if (!add_file(plan, format, i, why)) {
            split_plan_free(plan);
            return NULL;
        }
    }
    note_largest_whole_file(plan, notes);
    return plan;
}

void split_plan_free(split_plan *plan)
{
    if (plan != NULL) {
        free(plan->runs);
        free(plan);
    }
}

uint32_t split_plan_count(const split_plan *plan)
{
    return plan->split_count;
}

static const file_run *run_of(const split_plan *plan, uint32_t split)
{
    size_t low = 0;
    for (size_t high = plan->run_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(plan->runs[middle].first_split <= split ? &low : &high) = middle;
    }
    return &plan->runs[low];
}

static byte_range range_of(const split_plan *plan, const file_run *run, uint32_t split)
{
    const input_file *file = &plan->list->files[run->first_file];
    if (!run->is_cut) {
        return (byte_range){0, 0};
    }
    size_t number = split - run->first_split;
    if (is_cut_at_frames(file)) {
        return (byte_range){start_near_point(file->index, number),
                            start_near_point(file->index, number + 1)};
    }
    uint64_t step = step_of(plan, file);
    uint64_t start = number * step;
    return (byte_range){start, start + min_u64(step, file->extent - start)};
}

uint64_t split_plan_weight(const split_plan *plan, uint32_t split)
{
    const file_run *run = run_of(plan, split);
    byte_range range = range_of(plan, run, split);
    uint64_t extent = plan->list->files[run->first_file].extent;
    return run->is_cut ? scale_u64(run->weight, range.end - range.start, extent) : run->weight;
}

bool split_plan_continues_file(const split_plan *plan, uint32_t split)
{
    return run_of(plan, split)->first_split != split;
}

static bool is_stream(const split_plan *plan, const file_run *run)
{
    return run->is_cut && plan->list->files[run->first_file].chunk_size > 0;
}

bool split_plan_is_of_stream(const split_plan *plan, uint32_t split)
{
    return is_stream(plan, run_of(plan, split));
}

bool split_plan_has_stream(const split_plan *plan)
{
    for (size_t i = 0; i < plan->run_count; i++) {
        if (is_stream(plan, &plan->runs[i])) {
            return true;
        }
    }
    return false;
}

uint32_t split_plan_site_count(const split_plan *plan)
{
    return plan->list->site_count;
}

uint32_t split_plan_site(const split_plan *plan, uint32_t split)
{
    return plan->list->files[run_of(plan, split)->first_file].site;
}

bool split_plan_site_has_node(const split_plan *plan, uint32_t site, uint32_t node)
{
    return input_list_site_has_node(plan->list, site, node);
}

size_t split_plan_table(const split_plan *plan, uint32_t split)
{
    return plan->list->files[run_of(plan, split)->first_file].table;
}

void split_plan_set_parser_states(split_plan *plan, const uint8_t *states)
{
    plan->parser_states = states;
}

/* A split needs only the file's ends, and the seek points around its own. */
static void encode_with_near_points(input_file file, size_t own, buffer *out)
{
    seek_point near[6];
    size_t count = 0;
    size_t last = seek_index_count(file.index) - 1;
    near[count++] = seek_index_at(file.index, 0);
    for (size_t i = max_u64(own, 2) - 1; i < min_u64(own + 3, last); i++) {
        near[count++] = seek_index_at(file.index, i);
    }
    near[count++] = seek_index_at(file.index, last);
    file.index = mr_bytes_of(near, count * sizeof *near);
    split_file_encode(&file, out);
}

void split_plan_encode(const split_plan *plan, uint32_t split, buffer *out)
{
    const file_run *run = run_of(plan, split);
    split_header header = {.file_count = run->file_count,
                           .range = range_of(plan, run, split),
                           .elements = plan->elements,
                           .parser_state =
                               plan->parser_states != NULL ? plan->parser_states[split] : 0};
    split_header_encode(&header, out);
    for (size_t i = 0; i < run->file_count; i++) {
        const input_file *file = &plan->list->files[run->first_file + i];
        if (is_cut_at_frames(file)) {
            encode_with_near_points(*file, split - run->first_split, out);
        } else {
            split_file_encode(file, out);
        }
    }
}
