#include "result/array/array_tiles.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"

enum {
    STEP_CELLS = 32 * MR_TILE
};

typedef struct tile_writer {
    const array_set *set;
    const interrupt *stop;
    cell_sink sink;
    uint64_t cells;   /* where to end */
    uint64_t written; /* the cell of each tiled array up to which the sink has them */
    size_t held;      /* cells after those, in `step` */
    char *step;       /* room for STEP_CELLS doubles of each tiled array */
} tile_writer;

bool cells_exceed_int64(mr_element element, const void *cells, size_t count)
{
    bool found = false;
    for (size_t i = 0; element == MR_U64 && i < count; i++) {
        found |= ((const uint64_t *)cells)[i] > INT64_MAX;
    }
    return found;
}

static char *step_of(const tile_writer *writer, size_t item)
{
    return writer->step + item * STEP_CELLS * sizeof(double);
}

/* `cells` are of this type; MR_NONE stands for NaN. False if one does not fit. */
static bool convert_tile(mr_type type, const void *cells, size_t count, mr_element element,
                         char *to)
{
    const double *reals = type == MR_DOUBLE ? cells : NULL;
    const int64_t *integers = type == MR_INT64 ? cells : NULL;
    size_t size = element_size(element);
    if (size == sizeof(double) && (element == MR_F64 ? reals != NULL : integers != NULL)) {
        memcpy(to, cells, count * size);
        return true;
    }
    if (type == MR_NONE && element_is_integer(element)) {
        memset(to, 0, count * size);
        return true;
    }
    for (size_t i = 0; i < count; i++) {
        double real = reals != NULL ? reals[i] : integers != NULL ? (double)integers[i] : NAN;
        if (element == MR_F64) {
            ((double *)to)[i] = real;
        } else if (element == MR_F32) {
            ((float *)to)[i] = (float)real;
        } else {
            int64_t integer = integers != NULL      ? integers[i]
                              : fabs(real) < 0x1p63 ? (int64_t)real
                                                    : 0;
            memcpy(to + i * size, &integer, size); /* its low bytes */
            if (!isnan(real) && element_at(element, to, i) != real) {
                return false;
            }
        }
    }
    return true;
}

/* Appends the next tile: this row of `batch`, or an empty one if that is NULL. */
static bool add_tile(tile_writer *writer, const mr_batch *batch, size_t row, failure *why)
{
    static const double ZEROS[MR_TILE];
    size_t count = min_u64(MR_TILE, writer->cells - writer->written - writer->held);
    for (size_t i = 0; i < writer->set->tiled; i++) {
        mr_element element = stored_element(&writer->set->items[i]);
        mr_type type =
            !writer->set->items[i].masked && !element_is_integer(element) ? MR_DOUBLE : MR_NONE;
        const double *cells = ZEROS;
        if (batch != NULL && !mr_is_null(&batch->columns[i + 1], row)) {
            type = batch->schema->fields[i + 1].type;
            cells = (const double *)batch->columns[i + 1].data + row * MR_TILE;
        }
        char *place = step_of(writer, i) + writer->held * element_size(element);
        if (!convert_tile(type, cells, count, element, place)) {
            return fail(why, "a value of %s does not fit its integer type",
                        writer->set->items[i].name);
        }
    }
    writer->held += count;
    if (writer->held < STEP_CELLS && writer->written + writer->held < writer->cells) {
        return true;
    }
    bool ok = interrupt_check(writer->stop, why);
    for (size_t i = 0; ok && i < writer->set->tiled; i++) {
        ok = writer->sink.take(writer->sink.context, i, writer->written, writer->held,
                               step_of(writer, i), why);
    }
    writer->written += writer->held;
    writer->held = 0;
    return ok;
}

static bool write_tiles(tile_writer *writer, const part_merge_request *tiles, failure *why)
{
    batch_source *rows = part_merge_batches(tiles, why);
    uint64_t tile_count = divide_up(writer->cells, MR_TILE);
    uint64_t next = divide_up(writer->written, MR_TILE);
    bool ok = rows != NULL;
    for (const mr_batch *batch; ok && (batch = rows->next(rows, why)) != NULL;) {
        for (size_t row = 0; ok && row < batch->rows; row++, next++) {
            uint64_t tile = (uint64_t)mr_int_at(&batch->columns[0], row);
            ok = (tile >= next && tile < tile_count) ||
                 fail(why, "the job emitted tile %" PRIu64 " twice, out of order or past the end",
                      tile);
            for (; ok && next < tile; next++) {
                ok = add_tile(writer, NULL, 0, why);
            }
            ok = ok && add_tile(writer, batch, row, why);
        }
    }
    batch_source_free(rows);
    for (ok = ok && !failure_is_set(why); ok && next < tile_count; next++) {
        ok = add_tile(writer, NULL, 0, why);
    }
    return ok;
}

bool array_tiles_write(const part_merge_request *tiles, const array_set *set, uint64_t first,
                       uint64_t end, cell_sink sink, failure *why)
{
    uint64_t cells = array_set_cells(set);
    uint64_t count = divide_up(cells, MR_TILE);
    tile_writer writer = {.set = set,
                          .stop = tiles->stop,
                          .sink = sink,
                          .cells = end < count ? end * MR_TILE : cells,
                          .written = first < count ? first * MR_TILE : cells,
                          .step = array_new(set->tiled, STEP_CELLS * sizeof(double), why)};
    bool ok = writer.step != NULL && write_tiles(&writer, tiles, why);
    free(writer.step);
    return ok;
}
