/* One file of arrays. A piece is a range of tiles. */
#include "result/assemble/formats.h"

#include <stdlib.h>

#include "base/array.h"
#include "hdf5/array_file.h"
#include "result/array/array_tiles.h"
#include "result/array/array_writer.h"

enum {
    BLOCK = 256 * KIB
};

/* In `kept`, the sums and then the flags. */
static array_totals totals_of(const assembly_plan *plan)
{
    char *start = plan->kept.data;
    return (array_totals){(uint64_t *)(void *)start,
                          (bool *)start + plan->arrays.count * sizeof(uint64_t)};
}

static size_t count_sums(const assembly_plan *plan)
{
    return plan->arrays.tiled;
}

static bool lay_out(assembly_plan *plan, failure *why)
{
    size_t size = plan->arrays.count * (sizeof(uint64_t) + sizeof(bool));
    if (buffer_reserve(&plan->kept, size) == NULL) {
        return fail_memory(why);
    }
    memset(plan->kept.data, 0, size);
    return array_write_outline(&plan->arrays, plan->file, &plan->addresses, totals_of(plan), why);
}

typedef struct placed_array {
    mr_element element;
    const h5_placement *placement;
    size_t run;
    uint64_t run_start; /* the bytes of the runs before it */
    file_extent extent;
    checksum *sum;
} placed_array;

typedef struct tile_piece {
    shared_file *file;
    placed_array *arrays;
    bool *exceeds_int64;
} tile_piece;

/* Puts the extent at the place of this byte of the array, which is no earlier than the last. */
static bool seek(placed_array *array, shared_file *file, uint64_t byte, failure *why)
{
    const h5_placement *placement = array->placement;
    size_t size = element_size(array->element);
    uint64_t period = placement->period * size;
    uint64_t offset = byte / period * placement->padded * size + byte % period - array->run_start;
    for (; array->run < placement->run_count && offset >= placement->runs[array->run].size;
         array->run++) {
        offset -= placement->runs[array->run].size;
        array->run_start += placement->runs[array->run].size;
    }
    if (array->run == placement->run_count) {
        return fail(why, "HDF5 has not allocated all of an array");
    }
    h5_run run = placement->runs[array->run];
    bool ok = extent_flush(&array->extent, why);
    extent_place(&array->extent, file, run.address + offset,
                 min_u64(run.size - offset, period - byte % period), BLOCK);
    return ok;
}

static bool take_cells(void *context, size_t item, uint64_t first, size_t count, const void *cells,
                       failure *why)
{
    tile_piece *piece = context;
    placed_array *array = &piece->arrays[item];
    file_extent *extent = &array->extent;
    uint64_t start = first * element_size(array->element);
    size_t size = count * element_size(array->element);
    bool ok = extent->file != NULL || shared_file_divert(piece->file, array->sum, item, start, why);
    checksum_add(array->sum, cells, size);
    piece->exceeds_int64[item] |= cells_exceed_int64(array->element, cells, count);
    for (size_t done = 0, step; ok && done < size; done += step) {
        ok = extent->position < extent->end || seek(array, piece->file, start + done, why);
        step = min_u64(size - done, extent->end - extent->position);
        ok = ok && extent_append(extent, (const char *)cells + done, step, why);
    }
    return ok;
}

static uint64_t first_tile(const assembly_plan *plan, uint32_t piece)
{
    if (piece == 0 || piece == plan->pieces) {
        return piece == 0 ? 0 : UINT64_MAX;
    }
    int64_t tile = mr_as_int(plan->starts[piece].key);
    return tile > 0 ? (uint64_t)tile : 0;
}

static bool write_piece(const piece_request *request, failure *why)
{
    const assembly_plan *plan = request->plan;
    size_t count = plan->arrays.tiled;
    tile_piece piece = {request->file, array_new(count, sizeof(placed_array), why),
                        array_new(count, sizeof(bool), why)};
    bool ok = piece.arrays != NULL && piece.exceeds_int64 != NULL;
    const h5_placement *placement = (const void *)assembly_addresses(plan);
    for (size_t i = 0; ok && i < count; i++) {
        piece.arrays[i] = (placed_array){.element = stored_element(&plan->arrays.items[i]),
                                         .placement = placement,
                                         .sum = checksum_new(why)};
        ok = piece.arrays[i].sum != NULL;
        placement = (const void *)(placement->runs + placement->run_count);
    }
    uint32_t number = request->task->number;
    ok =
        ok && array_tiles_write(&request->rows, &plan->arrays, first_tile(plan, number),
                                first_tile(plan, number + 1), (cell_sink){take_cells, &piece}, why);
    for (size_t i = 0; piece.arrays != NULL && i < count; i++) {
        placed_array *array = &piece.arrays[i];
        if (ok && array->extent.file != NULL) {
            checksum_piece_end(array->sum);
            ok = extent_flush(&array->extent, why);
        }
        checksum_free(array->sum);
        buffer_free(&array->extent.held);
    }
    if (ok) {
        buffer_append(request->answer, piece.exceeds_int64, count);
    }
    free(piece.exceeds_int64);
    free(piece.arrays);
    return ok && buffer_check(request->answer, why);
}

static bool describe(const assembly_plan *plan, const provenance *origin, const uint64_t *sums,
                     failure *why)
{
    array_totals totals = totals_of(plan);
    memcpy(totals.sums, sums, plan->arrays.tiled * sizeof *sums);
    for (size_t i = 0; i < plan->flags.size; i++) {
        totals.exceeds_int64[i % plan->arrays.tiled] |= plan->flags.data[i] != 0;
    }
    h5_file *file = h5_reopen(plan->file, why);
    if (file == NULL || !array_describe(file, &plan->arrays, totals, false, origin, why)) {
        h5_close(file);
        return false;
    }
    return h5_finish(file, &(uint64_t){0}, why);
}

const assembly_format ARRAY_ASSEMBLY = {count_sums, lay_out, write_piece, describe};
