#include "result/array/array_writer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/hash.h"
#include "hdf5/array_file.h"
#include "hdf5/attribute.h"
#include "result/array/array_rows.h"
#include "result/array/array_tiles.h"
#include "result/write/hdf5_writer.h"

typedef struct array_writer {
    const array_set *set;
    buffer *places; /* if set, the tiled arrays are only allocated */
    h5_file *file;
    arena memory;
    /* These have an entry for each item of the set. */
    mr_variable *stored; /* in a form that NetCDF has */
    h5_array *arrays;
    checksum **sums;
    bool *exceeds_int64;
} array_writer;

static bool write_elements(void *context, size_t item, uint64_t first, size_t count,
                           const void *data, failure *why)
{
    array_writer *writer = context;
    const h5_array *array = &writer->arrays[item];
    checksum_add(writer->sums[item], data, count * h5_array_element_size(array));
    writer->exceeds_int64[item] |= cells_exceed_int64(array->element, data, count);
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
    bool ok =
        writer->sums[item] != NULL && (!writer->memory.failed || fail_memory(why)) &&
        h5_array_create(array, writer->file, &variable, unlimited, compress && item < set->tiled,
                        item < set->tiled ? writer->places : NULL, why) &&
        (variable.element != MR_STRING || h5_array_set_attribute(array, &encoding, why)) &&
        (item < set->tiled
             ? mark_tiled(set, array, why)
             : write_elements(writer, item, 0, shape_volume(variable.dimensions, variable.shape),
                              variable.data, why));
    for (size_t i = 0; ok && i < variable.attribute_count; i++) {
        ok = !keeps_attribute(set, &variable.attributes[i]) ||
             h5_array_set_attribute(array, &variable.attributes[i], why);
    }
    return ok;
}

bool array_describe(const h5_file *file, const array_set *set, array_totals totals, bool compress,
                    const provenance *origin, failure *why)
{
    mr_bytes sums = mr_bytes_of(totals.sums, set->count * sizeof *totals.sums);
    part_summary summary = {.rows = array_set_cells(set), .checksum = hash_bytes(sums, 0)};
    json_t *described =
        array_rows_describe(set, totals.sums, totals.exceeds_int64,
                            (storage){.format = FORMAT_HDF5, .compress = compress}, origin);
    bool ok = manifest_add_part(described, NULL, &summary, why) &&
              attribute_write_text(file, "Conventions", "CF-1.9", true, why) &&
              hdf5_write_manifest(file, described, true, why);
    json_decref(described);
    return ok;
}

static bool create_items(array_writer *writer, bool compress, failure *why)
{
    size_t count = writer->set->count;
    arena *memory = &writer->memory;
    writer->stored = arena_allocate(memory, count, sizeof *writer->stored);
    writer->arrays = arena_allocate(memory, count, sizeof *writer->arrays);
    writer->sums = (checksum **)arena_allocate(memory, count, sizeof(checksum *));
    bool ok = writer->file != NULL && (!memory->failed || fail_memory(why));
    for (size_t i = 0; ok && i < count; i++) {
        ok = create_item(writer, i, compress, why);
    }
    return ok && h5_arrays_link_dimensions(writer->arrays, writer->stored, count, why);
}

static void get_sums(const array_writer *writer, uint64_t *sums)
{
    for (size_t i = 0; i < writer->set->count; i++) {
        sums[i] = checksum_value(writer->sums[i]);
    }
}

static bool end_file(array_writer *writer, bool ok, failure *why)
{
    for (size_t i = 0; writer->arrays != NULL && writer->sums != NULL && i < writer->set->count;
         i++) {
        ok = h5_array_close(&writer->arrays[i], why) && ok;
        checksum_free(writer->sums[i]);
    }
    arena_free(&writer->memory);
    if (!ok) {
        h5_close(writer->file);
    }
    return ok && h5_finish(writer->file, &(uint64_t){0}, why);
}

bool array_write_outline(const array_set *set, const char *path, buffer *places,
                         array_totals totals, failure *why)
{
    array_writer writer = {.set = set,
                           .places = places,
                           .file = h5_create_ordered(path, NULL, why),
                           .exceeds_int64 = totals.exceeds_int64};
    bool ok = create_items(&writer, false, why);
    if (ok) {
        get_sums(&writer, totals.sums);
    }
    return end_file(&writer, ok, why);
}

bool array_write_all(const part_merge_request *tiles, const array_set *set, bool compress,
                     const char *path, const provenance *origin, failure *why)
{
    writeback recent = {0};
    array_writer writer = {.set = set, .file = h5_create_ordered(path, &recent, why)};
    uint64_t *sums = arena_allocate(&writer.memory, set->count, sizeof *sums);
    writer.exceeds_int64 = arena_allocate(&writer.memory, set->count, sizeof(bool));
    bool ok =
        create_items(&writer, compress, why) &&
        array_tiles_write(tiles, set, 0, UINT64_MAX, (cell_sink){write_elements, &writer}, why);
    if (ok) {
        get_sums(&writer, sums);
        ok = array_describe(writer.file, set, (array_totals){sums, writer.exceeds_int64}, compress,
                            origin, why);
    }
    ok = end_file(&writer, ok, why);
    writeback_free(&recent);
    return ok;
}
