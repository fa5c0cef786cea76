/* An HDF5 dataset as an input. Its extent counts cells in row-major order: its chunks, or its
 * elements if it has none. */
#include "base/region.h"
#include "input/array/cf_decode.h"
#include "input/file_format.h"

/* A block of this size is still in the cache when map gets it. */
#define BLOCK_SIZE MIB
/* A virtual dataset's blocks may cut the chunks of its sources, which are then unpacked again. */
#define VIRTUAL_BLOCK_SIZE (32 * MIB)
/* HDF5 takes some kilobytes for each chunk of a read. */
#define MOST_CHUNKS_PER_BLOCK 512
/* Values grow as they are decoded, so a large chunk is decoded in blocks of this many. */
#define DECODED_ELEMENTS (BLOCK_SIZE / sizeof(double))

typedef struct array_reading {
    const file_context *context; /* whose state is a region for the blocks */
    delivery *to;                /* NULL to read only so that damage is refused */
    dataset *opened;
    dataset_layout layout;
    cf_decoder decoder;
    char *stored;
    char *decoded;
    uint8_t *missing;
    uint64_t grid[MOST_DIMENSIONS]; /* cells along each dimension */
    uint64_t most_elements;         /* of a block */
    uint64_t progress;
} array_reading;

/* How many of the `count` elements from `narrowest` on are needed to reach the set's widest. */
static uint64_t widths_within(unsigned elements, mr_element narrowest, uint64_t count)
{
    while (count > 0 && (elements >> (narrowest + count - 1) & 1) == 0) {
        count--;
    }
    return count;
}

/* NumPy's result_type of a set of elements. */
static mr_element common_element(unsigned elements)
{
    uint64_t with_sign = widths_within(elements, MR_I8, 4);
    uint64_t without_sign = widths_within(elements, MR_U8, 4);
    uint64_t floats = widths_within(elements, MR_F16, 3);
    if (floats > 0) {
        /* A float holds the integers of half its size. */
        uint64_t needed = max_u64(floats, max_u64(with_sign, without_sign));
        return needed >= 3 ? MR_F64 : (mr_element)(MR_F16 + needed - 1);
    }
    if (with_sign == 0 && without_sign > 0) {
        return (mr_element)(MR_U8 + without_sign - 1);
    }
    uint64_t needed = max_u64(with_sign, without_sign + 1);
    return needed > 4 ? MR_F64 : (mr_element)(MR_I8 + needed - 1);
}

static uint64_t volume(unsigned dimensions, const uint64_t *shape)
{
    uint64_t product = 1;
    for (unsigned i = 0; i < dimensions; i++) {
        product *= shape[i];
    }
    return product;
}

/* The largest box of at most `most` cells that follow one another in a grid from cell `first`. */
static array_box box_from(unsigned dimensions, const uint64_t *grid, uint64_t first, uint64_t most)
{
    array_box box = {0};
    bool spans_inner = true;
    for (unsigned i = dimensions; i-- > 0;) {
        box.start[i] = first % grid[i];
        box.shape[i] = spans_inner ? min_u64(grid[i] - box.start[i], most) : 1;
        spans_inner = spans_inner && box.shape[i] == grid[i];
        first /= grid[i];
        most /= grid[i];
    }
    return box;
}

/* Returns how many cells there are. An empty dataset has one, for its one empty block. */
static uint64_t make_grid(const dataset_layout *layout, uint64_t *grid)
{
    for (unsigned i = 0; i < layout->dimensions; i++) {
        grid[i] = layout->count > 0 ? divide_up(layout->shape[i], layout->chunk[i]) : 1;
    }
    return volume(layout->dimensions, grid);
}

/* On failure too, the dataset must be closed. */
static bool open_array(array_reading *reading, const input_format *format, const char *path,
                       failure *why)
{
    bool raw = format->raw_values;
    reading->opened = dataset_open(path, format->dataset, raw, &reading->layout, why);
    return reading->opened != NULL &&
           (raw || cf_decoder_init(&reading->decoder, reading->opened, &reading->layout, why));
}

static mr_element delivered_element(const array_reading *reading)
{
    return reading->decoder.is_needed ? reading->decoder.decoded : reading->layout.element;
}

static bool recognise(const input_format *format, const char *path, const mr_bytes *head)
{
    (void)path;
    return head != NULL && format->dataset != NULL;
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
    array_reading reading = {0};
    bool ok = open_array(&reading, format, file->path, why) &&
              dataset_check(reading.opened, 0, UINT64_MAX, format->size_limit, &file->newest, why);
    dataset_close(reading.opened);
    if (ok) {
        file->extent = make_grid(&reading.layout, reading.grid);
        file->element = delivered_element(&reading);
        file->expected = max_u64(reading.layout.count * reading.layout.element_size, 1);
        file->splitting = SPLIT_BY_RANGES;
    }
    return ok;
}

static bool is_finished(const array_reading *reading)
{
    return reading->to != NULL && reading->to->finished;
}

static void mark_unwritten(const dataset_layout *layout, const mr_array *block, uint8_t *missing)
{
    memset(missing, 0, block->count);
    size_t inner = 1; /* the elements of one step along the axis */
    for (unsigned i = layout->dimensions; i-- > 0; inner *= block->shape[i]) {
        uint64_t written = max_u64(layout->stored_shape[i], block->start[i]) - block->start[i];
        for (size_t at = 0; written < block->shape[i] && at < block->count;
             at += inner * block->shape[i]) {
            memset(missing + at + inner * written, 1, inner * (block->shape[i] - written));
        }
    }
}

static void decode(const array_reading *reading, mr_array *block)
{
    mark_unwritten(&reading->layout, block, reading->missing);
    cf_mark_missing(&reading->decoder, block->data, block->count, reading->missing);
    if (block->element >= MR_F32) {
        cf_unpack(&reading->decoder, block->data, reading->missing, block->count, reading->decoded);
        block->data = reading->decoded;
    } else if (memchr(reading->missing, 1, block->count) != NULL) {
        block->missing = reading->missing;
    }
}

static void deliver_block(array_reading *reading, const array_box *box, const char *stored)
{
    const dataset_layout *layout = &reading->layout;
    mr_array block = {
        .element = delivered_element(reading),
        .common = common_element(reading->context->elements),
        .data = stored,
        .count = layout->count > 0 ? volume(layout->dimensions, box->shape) : 0,
        .dimensions = layout->dimensions,
        .start = box->start,
        .shape = box->shape,
        .dataset_shape = layout->shape,
    };
    if (reading->to == NULL) {
        return;
    }
    if (reading->decoder.is_needed) {
        decode(reading, &block);
    }
    uint64_t first_element = 0;
    for (unsigned i = 0; i < layout->dimensions; i++) {
        first_element = first_element * layout->shape[i] + box->start[i];
    }
    reading->to->array = &block;
    deliver_at(reading->to, mr_bytes_of(block.data, block.count * element_size(block.element)),
               MR_ONE_RECORD, first_element, reading->progress);
    reading->to->array = NULL;
    reading->progress += block.count * layout->element_size;
}

/* The part of `whole` that starts at its element number `first`. */
static array_box part_of(unsigned dimensions, const array_box *whole, uint64_t first, uint64_t most)
{
    array_box part = box_from(dimensions, whole->shape, first, most);
    for (unsigned i = 0; i < dimensions; i++) {
        part.start[i] += whole->start[i];
    }
    return part;
}

static bool read_box(array_reading *reading, const array_box *box, failure *why)
{
    if (!dataset_read(reading->opened, box, reading->stored, why)) {
        return false;
    }
    unsigned dimensions = reading->layout.dimensions;
    uint64_t total = volume(dimensions, box->shape);
    uint64_t most = reading->decoder.is_needed ? DECODED_ELEMENTS : total;
    for (uint64_t done = 0; done < total && !is_finished(reading);) {
        array_box part = part_of(dimensions, box, done, most);
        deliver_block(reading, &part, reading->stored + done * reading->layout.element_size);
        done += volume(dimensions, part.shape);
    }
    return true;
}

/* They make one block, unless they are a single large chunk that can be read in parts. */
static bool read_cells(array_reading *reading, const array_box *cells, failure *why)
{
    const dataset_layout *layout = &reading->layout;
    unsigned dimensions = layout->dimensions;
    array_box whole = {0};
    for (unsigned i = 0; i < dimensions; i++) {
        whole.start[i] = cells->start[i] * layout->chunk[i];
        whole.shape[i] =
            min_u64(cells->shape[i] * layout->chunk[i], layout->shape[i] - whole.start[i]);
    }
    if (layout->count == 0) {
        memcpy(whole.shape, layout->shape, sizeof whole.shape);
        deliver_block(reading, &whole, reading->stored);
        return true;
    }
    bool ok = true;
    uint64_t total = volume(dimensions, whole.shape);
    for (uint64_t done = 0; ok && done < total && !is_finished(reading);) {
        array_box part = part_of(dimensions, &whole, done, reading->most_elements);
        ok = read_box(reading, &part, why);
        done += volume(dimensions, part.shape);
    }
    return ok;
}

/* Before the reading, for this rank's filters and memory; and after it, for sources that HDF5 could
 * not open, which it does not report, or that have changed. */
static bool check_range(const array_reading *reading, failure *why)
{
    const file_context *context = reading->context;
    unsigned dimensions = reading->layout.dimensions;
    uint64_t per_row = dimensions > 0 ? volume(dimensions - 1, reading->grid + 1) : 1;
    uint64_t newest = 0;
    return dataset_check(reading->opened, context->range.start / per_row,
                         (context->range.end - 1) / per_row, context->format->size_limit, &newest,
                         why) &&
           (newest <= context->file.newest ||
            fail(why, "a file that %s refers to has changed while the job ran",
                 context->file.path));
}

static bool reserve_buffers(array_reading *reading, failure *why)
{
    region *memory = reading->context->state;
    size_t decoded = reading->decoder.is_needed ? DECODED_ELEMENTS : 0;
    size_t stored_size = reading->most_elements * reading->layout.element_size;
    if (!region_ensure(memory, decoded * (sizeof(double) + 1) + stored_size, why)) {
        return false;
    }
    reading->decoded = memory->data;
    reading->missing = (uint8_t *)memory->data + decoded * sizeof(double);
    reading->stored = (char *)reading->missing + decoded;
    return true;
}

static bool read_range(array_reading *reading, failure *why)
{
    const file_context *context = reading->context;
    const dataset_layout *layout = &reading->layout;
    uint64_t size = layout->is_virtual ? VIRTUAL_BLOCK_SIZE : BLOCK_SIZE;
    uint64_t usual = min_u64(size, context->format->size_limit) / layout->element_size;
    uint64_t per_cell = volume(layout->dimensions, layout->chunk);
    uint64_t most_cells =
        layout->is_chunked ? clamp_u64(usual / per_cell, 1, MOST_CHUNKS_PER_BLOCK) : usual;
    reading->most_elements = layout->is_filtered ? max_u64(usual, per_cell) : usual;

    bool ok = reserve_buffers(reading, why);
    for (uint64_t at = context->range.start;
         ok && at < context->range.end && !is_finished(reading);) {
        array_box cells = box_from(layout->dimensions, reading->grid, at,
                                   min_u64(most_cells, context->range.end - at));
        ok = read_cells(reading, &cells, why);
        at += volume(layout->dimensions, cells.shape);
    }
    return ok;
}

static bool read_dataset(file_context *context, delivery *to, failure *why)
{
    const input_file *file = &context->file;
    array_reading reading = {.context = context, .to = to};
    bool ok = open_array(&reading, context->format, file->path, why) &&
              ((make_grid(&reading.layout, reading.grid) == file->extent &&
                delivered_element(&reading) == file->element) ||
               input_file_refuse_changed(file, why)) &&
              check_range(&reading, why) && read_range(&reading, why) && check_range(&reading, why);
    dataset_close(reading.opened);
    return ok;
}

static bool read_file(file_context *context, failure *why)
{
    const input_file *file = &context->file;
    bool verify = context->format->skip_bad_files && !context->is_range;
    if (!byte_stream_open(context->bytes, file, why) ||
        (verify && !read_dataset(context, NULL, why))) {
        return !context->is_range &&
               format_skip_file(context->format, file->path, context->notes, why);
    }
    file_context_sample_in_order(context);
    return read_dataset(context, &context->to, why) &&
           input_file_check_status(file, context->bytes->fd, why);
}

static void free_memory(void *memory)
{
    region_free(memory);
}

const file_format DATASET_FORMAT = {
    .recognise = recognise,
    .probe = probe,
    .read = read_file,
    .state_size = sizeof(region),
    .free_state = free_memory,
};
