#include "input/arrays.h"

#include "base/quantity.h"
#include "result/dataset.h"

/* A block of this size is still in the cache when map gets it. */
#define BLOCK_SIZE MIB
/* A virtual dataset's blocks may cut the chunks of its sources, which are then unpacked again. */
#define VIRTUAL_BLOCK_SIZE (32 * MIB)
/* HDF5 takes some kilobytes for each chunk of a read. */
#define MOST_CHUNKS_PER_BLOCK 512

typedef struct array_reading {
    const array_request *request;
    dataset *opened;
    dataset_layout layout;
    uint64_t grid[MOST_DIMENSIONS]; /* cells along each dimension */
    uint64_t most_elements;         /* of a block */
    uint64_t progress;
} array_reading;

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

bool arrays_probe(const input_format *format, input_file *file, failure *why)
{
    if (file->kind == FILE_GZIP || file->kind == FILE_ZSTD) {
        return refuse(why, "%s is compressed as a whole, which HDF5 cannot read: unpack it first",
                      file->path);
    }
    dataset_layout layout;
    dataset *opened = dataset_open(file->path, format->dataset, &layout, why);
    bool ok = opened != NULL && dataset_check(opened, 0, UINT64_MAX, format->size_limit, why);
    dataset_close(opened);
    if (ok) {
        uint64_t grid[MOST_DIMENSIONS];
        file->kind = FILE_DATASET;
        file->rows = make_grid(&layout, grid);
        file->element = layout.element;
        file->expected = max_u64(layout.count * layout.element_size, 1);
        file->splittable = true;
    }
    return ok;
}

static bool is_finished(const array_reading *reading)
{
    return reading->request->to != NULL && reading->request->to->finished;
}

static bool read_block(array_reading *reading, const array_box *box, failure *why)
{
    const array_request *request = reading->request;
    const dataset_layout *layout = &reading->layout;
    mr_array block = {
        .element = layout->element,
        .common = request->common,
        .data = request->memory->data,
        .count = layout->count > 0 ? volume(layout->dimensions, box->shape) : 0,
        .dimensions = layout->dimensions,
        .start = box->start,
        .shape = box->shape,
        .dataset_shape = layout->shape,
    };
    if (block.count > 0 && !dataset_read(reading->opened, box, request->memory->data, why)) {
        return false;
    }
    uint64_t first_element = 0;
    for (unsigned i = 0; i < layout->dimensions; i++) {
        first_element = first_element * layout->shape[i] + box->start[i];
    }
    mr_bytes bytes = mr_bytes_of(block.data, block.count * layout->element_size);
    if (request->to != NULL) {
        request->to->array = &block;
        deliver_at(request->to, bytes, MR_ONE_RECORD, first_element, reading->progress);
        request->to->array = NULL;
    }
    reading->progress += bytes.size;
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
        return read_block(reading, &whole, why);
    }
    bool ok = true;
    uint64_t total = volume(dimensions, whole.shape);
    for (uint64_t done = 0; ok && done < total && !is_finished(reading);) {
        array_box part = box_from(dimensions, whole.shape, done, reading->most_elements);
        for (unsigned i = 0; i < dimensions; i++) {
            part.start[i] += whole.start[i];
        }
        ok = read_block(reading, &part, why);
        done += volume(dimensions, part.shape);
    }
    return ok;
}

/* Before the reading, for this rank's filters and memory; and after it, for sources that HDF5 could
 * not open, which it does not report. */
static bool check_range(const array_reading *reading, failure *why)
{
    const array_request *request = reading->request;
    unsigned dimensions = reading->layout.dimensions;
    uint64_t per_row = dimensions > 0 ? volume(dimensions - 1, reading->grid + 1) : 1;
    return dataset_check(reading->opened, request->cells.start / per_row,
                         (request->cells.end - 1) / per_row, request->format->size_limit, why);
}

static bool read_range(array_reading *reading, failure *why)
{
    const array_request *request = reading->request;
    const dataset_layout *layout = &reading->layout;
    uint64_t size = layout->is_virtual ? VIRTUAL_BLOCK_SIZE : BLOCK_SIZE;
    uint64_t usual = min_u64(size, request->format->size_limit) / layout->element_size;
    uint64_t per_cell = volume(layout->dimensions, layout->chunk);
    uint64_t most_cells =
        layout->is_chunked ? clamp_u64(usual / per_cell, 1, MOST_CHUNKS_PER_BLOCK) : usual;
    reading->most_elements = layout->is_filtered ? max_u64(usual, per_cell) : usual;

    bool ok = region_ensure(request->memory, reading->most_elements * layout->element_size, why);
    for (uint64_t at = request->cells.start;
         ok && at < request->cells.end && !is_finished(reading);) {
        array_box cells = box_from(layout->dimensions, reading->grid, at,
                                   min_u64(most_cells, request->cells.end - at));
        ok = read_cells(reading, &cells, why);
        at += volume(layout->dimensions, cells.shape);
    }
    return ok;
}

bool arrays_read(const array_request *request, failure *why)
{
    const input_file *file = request->file;
    array_reading reading = {.request = request};
    reading.opened = dataset_open(file->path, request->format->dataset, &reading.layout, why);
    if (reading.opened == NULL) {
        return false;
    }
    bool is_same = make_grid(&reading.layout, reading.grid) == file->rows &&
                   reading.layout.element == file->element;
    bool ok = (is_same || input_file_refuse_changed(file, why)) && check_range(&reading, why) &&
              read_range(&reading, why) && check_range(&reading, why);
    dataset_close(reading.opened);
    return ok;
}

/* How many of the `count` elements from `narrowest` on are needed to reach the set's widest. */
static int widths_within(unsigned elements, mr_element narrowest, int count)
{
    while (count > 0 && (elements >> ((int)narrowest + count - 1) & 1) == 0) {
        count--;
    }
    return count;
}

static int larger(int a, int b)
{
    return a > b ? a : b;
}

mr_element arrays_common_element(unsigned elements)
{
    int with_sign = widths_within(elements, MR_I8, 4);
    int without_sign = widths_within(elements, MR_U8, 4);
    int floats = widths_within(elements, MR_F16, 3);
    if (floats > 0) {
        /* A float holds the integers of half its size. */
        int needed = larger(floats, larger(with_sign, without_sign));
        return needed >= 3 ? MR_F64 : (mr_element)(MR_F16 + needed - 1);
    }
    if (with_sign == 0 && without_sign > 0) {
        return (mr_element)(MR_U8 + without_sign - 1);
    }
    int needed = larger(with_sign, without_sign + 1);
    return needed > 4 ? MR_F64 : (mr_element)(MR_I8 + needed - 1);
}
