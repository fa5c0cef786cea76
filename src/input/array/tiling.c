#include "input/array/tiling.h"

#include "base/array.h"
#include "base/quantity.h"

/* In elements. A block of this size is still in the cache when map gets it. */
#define USUAL_BLOCK (64 * KIB)
/* A virtual dataset's blocks may cut the chunks of its sources, which are then unpacked again. */
#define VIRTUAL_BLOCK (4 * MIB)
/* A block of series has about this many steps, and is larger so that each step is worth a read. */
#define SERIES_STEPS 64
#define SERIES_BLOCK (256 * KIB)
/* A row grows beyond the last axis only up to this, which the least --memory admits. */
#define LONGEST_WIDENED_ROW (512 * KIB)
/* No --memory admits a longer one. */
#define LONGEST_ROW (128 * MIB)

/* The first of the axes that every block holds whole. */
static unsigned first_whole_axis(const dataset_layout *layout, const input_format *format)
{
    unsigned axis = layout->dimensions;
    if (format->allows_partial_rows || axis < 2 || layout->shape[axis - 1] > LONGEST_ROW) {
        return axis;
    }
    uint64_t row = layout->shape[--axis];
    while (axis > 1 && row * layout->shape[axis - 1] <= LONGEST_WIDENED_ROW) {
        row *= layout->shape[--axis];
    }
    return axis;
}

static unsigned shared_axes(const aligned_dataset *other)
{
    unsigned count = 0;
    for (unsigned i = 0; i < other->source.layout.dimensions; i++) {
        count += other->axes[i] != OWN_AXIS;
    }
    return count;
}

/* Otherwise each split would inflate the chunks of a dataset that is chunked another way. */
static void cover_chunks(tiling *plan, const dataset_layout *first, const aligned_dataset *other)
{
    const dataset_layout *layout = &other->source.layout;
    for (unsigned i = 0; i < layout->dimensions; i++) {
        int axis = other->axes[i];
        if (axis != OWN_AXIS) {
            uint64_t step = max_u64(first->chunk[axis], 1);
            plan->tile[axis] = max_u64(plan->tile[axis], divide_up(layout->chunk[i], step) * step);
        }
    }
}

static void make_tiles(tiling *plan, const aligned_datasets *all, unsigned whole_from)
{
    const dataset_layout *first = &all->items->source.layout;
    memcpy(plan->tile, first->chunk, sizeof plan->tile);
    for (const aligned_dataset *other = all->items + 1; other < all->items + all->count; other++) {
        if (other->source.layout.is_filtered && shared_axes(other) == first->dimensions) {
            cover_chunks(plan, first, other);
        }
    }
    for (unsigned i = 0; i < first->dimensions; i++) {
        uint64_t length = max_u64(first->shape[i], 1);
        plan->tile[i] = i >= whole_from ? length : clamp_u64(plan->tile[i], 1, length);
        plan->grid[i] = first->count > 0 ? divide_up(length, plan->tile[i]) : 1;
    }
    plan->count = shape_volume(first->dimensions, plan->grid);
}

/* The bytes of a dataset in a block that holds the axes from `whole_from` on, and its own. */
static uint64_t least_bytes(const aligned_dataset *each, unsigned whole_from)
{
    const dataset_layout *layout = &each->source.layout;
    uint64_t bytes = element_size(source_element(&each->source));
    for (unsigned i = 0; i < layout->dimensions; i++) {
        bool is_whole = each->axes[i] == OWN_AXIS || each->axes[i] >= (int)whole_from;
        bytes *= is_whole ? layout->shape[i] : 1;
    }
    return bytes;
}

static uint64_t series_depth(const tiling *plan, const dataset_layout *first,
                             const input_format *format)
{
    bool is_wanted =
        format->allows_partial_rows && format->prefers_series != NULL && *format->prefers_series;
    if (!is_wanted || first->dimensions < 2 || first->count == 0 || first->is_virtual) {
        return 0;
    }
    return clamp_u64(SERIES_STEPS / plan->tile[0], 1, plan->grid[0]);
}

bool tiling_plan(tiling *plan, const aligned_datasets *all, const input_format *format,
                 note_sink notes, failure *why)
{
    const dataset_layout *first = &all->items->source.layout;
    unsigned whole_from = first->count > 0 ? first_whole_axis(first, format) : first->dimensions;
    make_tiles(plan, all, whole_from);
    uint64_t row = shape_volume(first->dimensions - whole_from, first->shape + whole_from);
    plan->depth = series_depth(plan, first, format);
    plan->block = first->is_virtual ? VIRTUAL_BLOCK : plan->depth > 0 ? SERIES_BLOCK : USUAL_BLOCK;
    for (const aligned_dataset *each = all->items; each < all->items + all->count; each++) {
        const array_source *source = &each->source;
        uint64_t per_element = max_u64(least_bytes(each, MOST_DIMENSIONS), sizeof(double));
        plan->block = min_u64(plan->block, format->size_limit / all->count / per_element);
        uint64_t bytes = least_bytes(each, whole_from);
        if (bytes <= format->size_limit) {
            continue;
        }
        if (all->count > 1 || format->joins_datasets) {
            return refuse(why, "%s: the dataset %s has rows of %s, which need --memory %s",
                          source->path, source->name, quantity_show_size(bytes).text,
                          quantity_memory_for(bytes).text);
        }
        note(notes, NOTE_WARNING, "partial rows",
             "%s: the dataset %s has rows of %s, so map gets them in parts; whole rows need "
             "--memory %s",
             source->path, source->name, quantity_show_size(bytes).text,
             quantity_memory_for(bytes).text);
        row = 1;
    }
    plan->block = max_u64(plan->block, row);
    return true;
}

void tiling_span(const tiling *plan, const aligned_datasets *all, size_t number, uint64_t *span)
{
    const aligned_dataset *each = &all->items[number];
    const dataset_layout *layout = &each->source.layout;
    /* Whether a step along an outer axis comes back to the same chunks, or a later tile does. */
    bool returns_in_tile = false;
    bool returns_in_grid = false;
    for (unsigned i = 0; i < layout->dimensions; i++) {
        span[i] = UINT64_MAX;
    }
    for (unsigned axis = 0; axis < all->items->source.layout.dimensions; axis++) {
        uint64_t depth = axis == 0 ? plan->depth : 0;
        uint64_t tile = plan->tile[axis];
        unsigned i = 0;
        while (i < layout->dimensions && each->axes[i] != (int)axis) {
            i++;
        }
        uint64_t chunk = i < layout->dimensions ? layout->chunk[i] : UINT64_MAX;
        bool cuts_chunks = plan->grid[axis] > 1 && tile % chunk != 0;
        if (i < layout->dimensions && !returns_in_grid) {
            uint64_t steps = depth > 0 ? depth * tile : returns_in_tile ? tile : 1;
            span[i] = divide_up(steps, chunk) + cuts_chunks;
        }
        returns_in_tile |= tile > 1 && chunk > 1;
        returns_in_grid |= cuts_chunks;
    }
}
