#include "result/array/array_writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "hdf5/array_file.h"
#include "hdf5/attribute.h"
#include "result/array/array_rows.h"
#include "result/write/hdf5_writer.h"

enum {
    STEP_CELLS = 32 * MR_TILE
};

typedef struct array_writer {
    const array_set *set;
    const interrupt *stop;
    h5_file *file;
    arena memory;
    /* These have an entry for each item of the set. */
    mr_variable *stored; /* in a form that NetCDF has */
    h5_array *arrays;
    checksum **sums;
    bool *exceeds_int64;

    uint64_t cells;
    uint64_t written; /* cells of each tiled array */
    size_t held;      /* cells after those, in `step` */
    char *step;       /* room for STEP_CELLS doubles of each tiled array */
} array_writer;

static bool write_elements(array_writer *writer, size_t item, uint64_t first, size_t count,
                           const void *data, failure *why)
{
    const h5_array *array = &writer->arrays[item];
    checksum_add(writer->sums[item], data, count * h5_array_element_size(array));
    for (size_t i = 0; array->element == MR_U64 && i < count; i++) {
        writer->exceeds_int64[item] |= ((const uint64_t *)data)[i] > INT64_MAX;
    }
    return count == 0 || h5_array_write(array, first, count, data, why);
}

/* CDO cannot open a file whose coordinates are strings, so they become rows of characters. */
static void store_as_characters(mr_variable *variable, arena *memory)
{
    const char *const *strings = variable->data;
    size_t count = shape_volume(variable->dimensions, variable->shape);
    size_t width = 1;
    for (size_t i = 0; i < count; i++) {
        width = max_u64(width, strlen(strings[i]));
    }
    char *characters = arena_allocate(memory, count, width);
    uint64_t *shape = arena_allocate(memory, MOST_DIMENSIONS, sizeof *shape);
    const char **names = (const char **)arena_allocate(memory, MOST_DIMENSIONS, sizeof *names);
    char name[32];
    snprintf(name, sizeof name, "string%zu", width);
    const char *added = arena_copy(memory, mr_string(name));
    if (memory->failed) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        strncpy(characters + i * width, strings[i], width);
    }
    for (unsigned i = 0; i <= variable->dimensions; i++) {
        shape[i] = i < variable->dimensions ? variable->shape[i] : width;
        names[i] = i < variable->dimensions ? variable->dimension_names[i] : added;
    }
    variable->dimensions++;
    variable->shape = shape;
    variable->dimension_names = names;
    variable->data = characters;
}

/* NetCDF has no half precision. */
static void store_as_floats(mr_variable *variable, arena *memory)
{
    size_t count = variable->data != NULL ? shape_volume(variable->dimensions, variable->shape) : 0;
    float *wider = arena_allocate(memory, count, sizeof *wider);
    for (size_t i = 0; wider != NULL && i < count; i++) {
        wider[i] = (float)element_at(MR_F16, variable->data, i);
    }
    variable->element = MR_F32;
    variable->data = wider;
}

static bool has_item(const array_set *set, const char *name)
{
    for (size_t i = 0; name != NULL && i < set->count; i++) {
        if (strcmp(set->items[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* Leaves out what the writer sets itself, and references to variables that are not here. */
static bool keeps_attribute(const array_set *set, const mr_attribute *attribute)
{
    const char *name = attribute->name;
    if (strcmp(name, "bounds") == 0 || strcmp(name, "grid_mapping") == 0) {
        return has_item(set, attribute_text(attribute));
    }
    return attribute->element != MR_F16 && name[0] != '_' && strcmp(name, "coordinates") != 0 &&
           strcmp(name, "CLASS") != 0 && strcmp(name, "NAME") != 0;
}

static bool mark_tiled(const array_set *set, const h5_array *array, failure *why)
{
    buffer names = {0};
    for (size_t i = set->tiled; i < set->tiled + set->coordinates; i++) {
        if (variable_find_dimension(set->items, set->items[i].name) < 0 &&
            array_set_is_label(set, &set->items[i])) {
            buffer_printf(&names, "%s%s", names.size > 0 ? " " : "", set->items[i].name);
        }
    }
    const float float_fill = NAN;
    const double double_fill = NAN;
    mr_attribute fill = {"_FillValue", array->element,
                         array->element == MR_F32 ? (const void *)&float_fill : &double_fill, 1};
    mr_attribute coordinates = {"coordinates", MR_STRING, (const void *)&names.data, 1};
    bool ok = buffer_check(&names, why) &&
              (element_is_integer(array->element) || h5_array_set_attribute(array, &fill, why)) &&
              (names.size == 0 || h5_array_set_attribute(array, &coordinates, why));
    buffer_free(&names);
    return ok;
}

static bool create_item(array_writer *writer, size_t item, bool compress, failure *why)
{
    const array_set *set = writer->set;
    mr_variable variable = set->items[item];
    if (variable.element == MR_STRING) {
        store_as_characters(&variable, &writer->memory);
    } else if (variable.element == MR_F16) {
        store_as_floats(&variable, &writer->memory);
    }
    writer->stored[item] = variable;
    h5_array *array = &writer->arrays[item];
    /* CDO opens four dimensions only if one is time, and takes the unlimited one for that. */
    const char *unlimited = set->items->dimensions > 3 ? set->items->dimension_names[0] : NULL;
    writer->sums[item] = checksum_new(why);
    mr_attribute encoding = {"_Encoding", MR_STRING, (const void *)&(const char *){"utf-8"}, 1};
    bool ok = writer->sums[item] != NULL && (!writer->memory.failed || fail_memory(why)) &&
              h5_array_create(array, writer->file, &variable, unlimited,
                              compress && item < set->tiled, why) &&
              (variable.element != MR_STRING || h5_array_set_attribute(array, &encoding, why)) &&
              (item < set->tiled ? mark_tiled(set, array, why)
                                 : write_elements(writer, item, 0,
                                                  shape_volume(variable.dimensions, variable.shape),
                                                  variable.data, why));
    for (size_t i = 0; ok && i < variable.attribute_count; i++) {
        ok = !keeps_attribute(set, &variable.attributes[i]) ||
             h5_array_set_attribute(array, &variable.attributes[i], why);
    }
    return ok;
}

static char *step_of(const array_writer *writer, size_t item)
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
static bool add_tile(array_writer *writer, const mr_batch *batch, size_t row, failure *why)
{
    static const double ZEROS[MR_TILE];
    size_t count = min_u64(MR_TILE, writer->cells - writer->written - writer->held);
    for (size_t i = 0; i < writer->set->tiled; i++) {
        mr_element element = writer->arrays[i].element;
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
        ok = write_elements(writer, i, writer->written, writer->held, step_of(writer, i), why);
    }
    writer->written += writer->held;
    writer->held = 0;
    return ok;
}

static bool write_tiles(array_writer *writer, const part_merge_request *tiles, failure *why)
{
    batch_source *rows = part_merge_batches(tiles, why);
    uint64_t tile_count = divide_up(writer->cells, MR_TILE);
    uint64_t next = 0;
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

static bool write_manifest(const array_writer *writer, bool compress, const provenance *origin,
                           failure *why)
{
    size_t count = writer->set->count;
    uint64_t *sums = array_new(count, sizeof *sums, why);
    if (sums == NULL) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        sums[i] = checksum_value(writer->sums[i]);
    }
    part_summary summary = {.rows = writer->cells,
                            .checksum = hash_bytes(mr_bytes_of(sums, count * sizeof *sums), 0)};
    json_t *described =
        array_rows_describe(writer->set, sums, writer->exceeds_int64,
                            (storage){.format = FORMAT_HDF5, .compress = compress}, origin);
    bool ok = manifest_add_part(described, NULL, &summary, why) &&
              attribute_write_text(writer->file, "Conventions", "CF-1.9", true, why) &&
              hdf5_write_manifest(writer->file, described, true, why);
    json_decref(described);
    free(sums);
    return ok;
}

bool array_write_all(const part_merge_request *tiles, const array_set *set, bool compress,
                     const char *path, const provenance *origin, failure *why)
{
    writeback recent = {0};
    array_writer writer = {
        .set = set,
        .stop = tiles->stop,
        .file = h5_create_ordered(path, &recent, why),
        .cells = shape_volume(set->items->dimensions, set->items->shape),
    };
    arena *memory = &writer.memory;
    writer.stored = arena_allocate(memory, set->count, sizeof *writer.stored);
    writer.arrays = arena_allocate(memory, set->count, sizeof *writer.arrays);
    writer.sums = (checksum **)arena_allocate(memory, set->count, sizeof(checksum *));
    writer.exceeds_int64 = arena_allocate(memory, set->count, sizeof(bool));
    writer.step = arena_allocate(memory, set->tiled, STEP_CELLS * sizeof(double));
    bool is_ready = writer.file != NULL && (!memory->failed || fail_memory(why));
    bool ok = is_ready;
    for (size_t i = 0; ok && i < set->count; i++) {
        ok = create_item(&writer, i, compress, why);
    }
    ok = ok && h5_arrays_link_dimensions(writer.arrays, writer.stored, set->count, why) &&
         write_tiles(&writer, tiles, why) && write_manifest(&writer, compress, origin, why);
    for (size_t i = 0; is_ready && i < set->count; i++) {
        ok = h5_array_close(&writer.arrays[i], why) && ok;
        checksum_free(writer.sums[i]);
    }
    if (ok) {
        ok = h5_finish(writer.file, &(uint64_t){0}, why);
    } else {
        h5_close(writer.file);
    }
    writeback_free(&recent);
    arena_free(memory);
    return ok;
}
