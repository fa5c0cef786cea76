/* The datasets of an HDF5 or NetCDF file as an input. Its extent counts tiles. */
#include <stdlib.h>

#include "input/array/box.h"
#include "input/array/chunk_cache.h"
#include "input/array/file_summary.h"
#include "input/array/tiling.h"
#include "input/file_format.h"

/* What a block of one dataset points to. It is kept from file to file. */
typedef struct block_memory {
    chunk_cache cache;
    buffer decoded;
    array_box box;
    uint64_t start[MOST_DIMENSIONS];
    uint64_t dataset_shape[MOST_DIMENSIONS];
    size_t strides[MOST_DIMENSIONS];
} block_memory;

typedef struct format_state {
    block_memory *memory;
    mr_array *blocks;
    size_t count;
} format_state;

typedef struct array_reading {
    const file_context *context;
    delivery *to; /* NULL to read only so that damage is refused */
    aligned_datasets all;
    tiling plan;
    uint64_t progress;
} array_reading;

static bool recognise(const input_format *format, const char *path, const mr_bytes *head)
{
    (void)path;
    return head != NULL && format->datasets != NULL;
}

static bool probe(file_context *context, failure *why)
{
    const input_format *format = context->format;
    input_file *file = &context->file;
    const codec *found = format_codec(format, file->path, byte_stream_head(context->bytes));
    if (found == &GZIP_CODEC || found == &ZSTD_CODEC) {
        return refuse(why, "%s is compressed as a whole, which HDF5 cannot read: unpack it first",
                      file->path);
    }
    aligned_datasets all;
    tiling plan;
    bool ok = datasets_open(&all, format, file->path, why) &&
              tiling_plan(&plan, &all, format, context->notes, why);
    file->expected = 0;
    for (size_t i = 0; ok && i < all.count; i++) {
        const array_source *source = &all.items[i].source;
        ok = source_check(source, 0, UINT64_MAX, format->size_limit, &file->newest, why);
        file->expected += source->layout.count * source->layout.element_size;
    }
    if (ok) {
        file->extent = plan.count;
        file->element = source_element(&all.items->source);
        file->expected = max_u64(file->expected, 1);
        file->splitting = SPLIT_BY_RANGES;
        ok = !format->joins_datasets || file_summary_make(&all, format, file, why);
    }
    datasets_close(&all);
    return ok;
}

static bool is_finished(const array_reading *reading)
{
    return reading->to != NULL && reading->to->finished;
}

/* Finds the part of a dataset that goes with a box of the first. */
static void place_block(const array_reading *reading, const aligned_dataset *each,
                        const array_box *box, block_memory *memory)
{
    const dataset_layout *layout = &each->source.layout;
    const joined_place *joined = &reading->context->file.joined;
    memset(memory->strides, 0, sizeof memory->strides);
    size_t stride = 1;
    for (unsigned i = layout->dimensions; i-- > 0; stride *= memory->box.shape[i]) {
        int axis = each->axes[i];
        bool is_joined = reading->context->format->joins_datasets && axis == (int)joined->axis;
        memory->box.start[i] = axis != OWN_AXIS ? box->start[axis] : 0;
        memory->box.shape[i] = axis != OWN_AXIS ? box->shape[axis] : layout->shape[i];
        memory->start[i] = memory->box.start[i] + (is_joined ? joined->start : 0);
        memory->dataset_shape[i] = is_joined ? joined->length : layout->shape[i];
        if (axis != OWN_AXIS) {
            memory->strides[axis] = stride;
        }
    }
}

static bool read_block(array_reading *reading, const array_box *box, failure *why)
{
    const format_state *state = reading->context->state;
    for (size_t i = 0; i < state->count; i++) {
        const array_source *source = &reading->all.items[i].source;
        block_memory *memory = &state->memory[i];
        place_block(reading, &reading->all.items[i], box, memory);
        state->blocks[i] = (mr_array){
            .common = i == 0 ? element_common(reading->context->elements) : source_element(source),
            .dimensions = source->layout.dimensions,
            .start = memory->start,
            .shape = memory->box.shape,
            .dataset_shape = memory->dataset_shape,
            .strides = memory->strides,
        };
        const char *stored = chunk_cache_read(&memory->cache, &memory->box, why);
        if (stored == NULL || !source_decode(source, &memory->box, stored, &memory->decoded,
                                             &state->blocks[i], why)) {
            return false;
        }
    }
    if (reading->to != NULL) {
        const dataset_layout *layout = &reading->all.items->source.layout;
        const mr_array *block = state->blocks;
        array_box whole = box_of_shape(layout->shape);
        reading->to->array = block;
        deliver_at(
            reading->to, mr_bytes_of(block->data, block->count * element_size(block->element)),
            MR_ONE_RECORD, box_index(layout->dimensions, &whole, box->start), reading->progress);
        reading->to->array = NULL;
        reading->progress += block->count * layout->element_size;
    }
    return true;
}

static bool read_tiles(array_reading *reading, const array_box *tiles, failure *why)
{
    const dataset_layout *layout = &reading->all.items->source.layout;
    const tiling *plan = &reading->plan;
    unsigned dimensions = layout->dimensions;
    array_box whole = box_of_shape(layout->shape);
    if (layout->count == 0) {
        return read_block(reading, &whole, why);
    }
    for (unsigned i = 0; i < dimensions; i++) {
        whole.start[i] = tiles->start[i] * plan->tile[i];
        whole.shape[i] =
            min_u64(tiles->shape[i] * plan->tile[i], layout->shape[i] - whole.start[i]);
    }
    bool ok = true;
    uint64_t total = shape_volume(dimensions, whole.shape);
    bool as_series = plan->depth > 0 && whole.shape[0] <= plan->block;
    for (uint64_t done = 0; ok && done < total && !is_finished(reading);) {
        array_box part = (as_series ? box_series : box_part)(dimensions, &whole, done, plan->block);
        ok = read_block(reading, &part, why);
        done += shape_volume(dimensions, part.shape);
    }
    return ok;
}

/* Before the reading, for this rank's filters and memory; and after it, for sources that HDF5 could
 * not open, which it does not report, or that have changed. */
static bool check_range(const array_reading *reading, failure *why)
{
    const file_context *context = reading->context;
    const tiling *plan = &reading->plan;
    bool has_axes = reading->all.items->source.layout.dimensions > 0;
    uint64_t per_step = has_axes ? plan->count / plan->grid[0] : 1;
    uint64_t first = context->range.start / per_step * plan->tile[0];
    uint64_t last = divide_up(context->range.end, per_step) * plan->tile[0] - 1;
    uint64_t newest = 0;
    bool ok = true;
    for (size_t i = 0; ok && i < reading->all.count; i++) {
        const aligned_dataset *each = &reading->all.items[i];
        bool follows = each->source.layout.dimensions > 0 && each->axes[0] == 0;
        ok = source_check(&each->source, follows ? first : 0, follows ? last : UINT64_MAX,
                          context->format->size_limit, &newest, why);
    }
    return ok && (newest <= context->file.newest ||
                  fail(why, "a file that %s refers to has changed while the job ran",
                       context->file.path));
}

static bool attach_caches(array_reading *reading, failure *why)
{
    const file_context *context = reading->context;
    format_state *state = context->state;
    size_t count = reading->all.count;
    if (state->count == 0) {
        state->memory =
            state->memory ? state->memory : array_new(count, sizeof *state->memory, why);
        state->blocks = state->memory ? array_new(count, sizeof *state->blocks, why) : NULL;
        state->count = state->blocks != NULL ? count : 0;
    }
    cache_limits limits = {.memory = context->format->size_limit / count,
                           .strings = context->format->size_limit / count,
                           .folder = context->to.request->spill_folder};
    bool ok = state->count == count;
    bool is_short = false;
    for (size_t i = 0; ok && i < count; i++) {
        uint64_t span[MOST_DIMENSIONS];
        tiling_span(&reading->plan, &reading->all, i, span);
        ok = chunk_cache_attach(&state->memory[i].cache, &reading->all.items[i].source, span,
                                limits, why);
        /* Series across more chunks than a cache holds would inflate each of them many times. */
        const chunk_cache *cache = &state->memory[i].cache;
        const aligned_dataset *each = &reading->all.items[i];
        const dataset_layout *layout = &each->source.layout;
        for (unsigned axis = 0; ok && !cache->is_bypassed && axis < layout->dimensions; axis++) {
            is_short |= each->axes[axis] == 0 &&
                        cache->span[axis] < min_u64(span[axis], divide_up(layout->shape[axis],
                                                                          layout->chunk[axis]));
        }
    }
    reading->plan.depth = is_short ? 0 : reading->plan.depth;
    return ok;
}

/* Reads tiles that are consecutive in the grid, each time all that lie along the first axis. */
static bool read_series(array_reading *reading, const array_box *tiles, uint64_t most, failure *why)
{
    unsigned dimensions = reading->all.items->source.layout.dimensions;
    uint64_t total = shape_volume(dimensions, tiles->shape);
    bool ok = true;
    for (uint64_t done = 0; ok && done < total && !is_finished(reading);) {
        array_box part = box_series(dimensions, tiles, done, most);
        ok = read_tiles(reading, &part, why);
        done += shape_volume(dimensions, part.shape);
    }
    return ok;
}

static bool read_range(array_reading *reading, failure *why)
{
    const tiling *plan = &reading->plan;
    unsigned dimensions = reading->all.items->source.layout.dimensions;
    byte_range range = reading->context->range;
    array_box grid = box_of_shape(plan->grid);
    uint64_t most = max_u64(plan->block / shape_volume(dimensions, plan->tile), 1);
    bool ok = attach_caches(reading, why);
    for (uint64_t at = range.start; ok && at < range.end && !is_finished(reading);) {
        uint64_t step = plan->depth > 0 ? plan->count / plan->grid[0] * plan->depth : most;
        array_box tiles = box_part(dimensions, &grid, at, min_u64(step, range.end - at));
        ok = plan->depth > 0 ? read_series(reading, &tiles, most, why)
                             : read_tiles(reading, &tiles, why);
        at += shape_volume(dimensions, tiles.shape);
    }
    return ok;
}

static bool read_datasets(file_context *context, delivery *to, failure *why)
{
    const input_file *file = &context->file;
    array_reading reading = {.context = context, .to = to};
    bool ok = datasets_open(&reading.all, context->format, file->path, why) &&
              tiling_plan(&reading.plan, &reading.all, context->format, NO_NOTES, why) &&
              ((reading.plan.count == file->extent &&
                source_element(&reading.all.items->source) == file->element) ||
               input_file_refuse_changed(file, why)) &&
              check_range(&reading, why) && read_range(&reading, why) && check_range(&reading, why);
    datasets_close(&reading.all);
    return ok;
}

static bool read_file(file_context *context, failure *why)
{
    const input_file *file = &context->file;
    bool verify = context->format->skip_bad_files && !context->is_range;
    if (!byte_stream_open(context->bytes, file, why) ||
        (verify && !read_datasets(context, NULL, why))) {
        return !context->is_range &&
               format_skip_file(context->format, file->path, context->notes, why);
    }
    file_context_sample_in_order(context);
    return read_datasets(context, &context->to, why) &&
           input_file_check_status(file, context->bytes->fd, why);
}

static void free_state(void *context)
{
    format_state *state = context;
    for (size_t i = 0; i < state->count; i++) {
        chunk_cache_free(&state->memory[i].cache);
        buffer_free(&state->memory[i].decoded);
    }
    free(state->memory);
    free(state->blocks);
}

const file_format DATASET_FORMAT = {
    .recognise = recognise,
    .probe = probe,
    .read = read_file,
    .state_size = sizeof(format_state),
    .free_state = free_state,
};
