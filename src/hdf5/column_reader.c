#include <zlib.h>

#include "base/array.h"
#include "base/quantity.h"
#include "hdf5/internal.h"
#include "hdf5/raw_chunk.h"

static const uint64_t largest_string_chunk = 64 * MIB;

bool column_find(h5_file *file, const char *name, column_presence *presence, failure *why)
{
    h5_guard guard = h5_enter();
    htri_t exists = H5Lexists(file->id, name, H5P_DEFAULT);
    hid_t object = exists > 0 ? H5Oopen(file->id, name, H5P_DEFAULT) : -1;
    bool ok = h5_check(file, exists == 0 || object >= 0, why);
    *presence = COLUMN_ABSENT;
    if (object >= 0) {
        *presence = H5Iget_type(object) == H5I_GROUP ? COLUMN_GROUP : COLUMN_DATASET;
    }
    h5_drop(object);
    h5_leave(guard);
    return ok;
}

static bool open_dataset(column_reader *column, size_t cache_size)
{
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    bool ok = access >= 0 && H5Pset_chunk_cache(access, 1, cache_size, 1) >= 0;
    column->dataset = ok ? H5Dopen2(column->file->id, column->shape.name, access) : -1;
    h5_drop(access);
    return column->dataset >= 0;
}

/* Without a cache HDF5 reads straight into our memory, but would inflate a chunk repeatedly. */
static bool resume(column_reader *column)
{
    return column->dataset > 0 ||
           open_dataset(column, column->filtered ? column->chunk_length * column->shape.width : 0);
}

static void suspend(column_reader *column)
{
    h5_drop(column->dataset);
    column->dataset = 0;
    if (column->space > 0) {
        H5Sselect_none(column->space); /* a hyperslab takes over 2 KiB */
    }
}

static hsize_t elements_of(const column_reader *column)
{
    return column->shape.width / column_element_size(column->shape);
}

static bool has_shape(column_reader *column)
{
    int rank = column_rank(column->shape);
    hsize_t size[] = {0, elements_of(column)};
    column->type = column_cell_type(column->shape.kind);
    column->space = H5Dget_space(column->dataset);
    hid_t stored = H5Dget_type(column->dataset);
    bool ok = H5Sget_simple_extent_ndims(column->space) == rank &&
              H5Sget_simple_extent_dims(column->space, size, NULL) == rank &&
              size[1] == elements_of(column) &&
              (column->shape.kind == CELL_STRING ? H5Tis_variable_str(stored)
                                                 : H5Tequal(stored, column->type)) > 0;
    h5_drop(stored);
    column->length = size[0];
    return ok;
}

static bool learn_storage(column_reader *column)
{
    hid_t creation = H5Dget_create_plist(column->dataset);
    hsize_t chunk[] = {0, 0};
    bool ok = creation >= 0 &&
              (H5Pget_layout(creation) != H5D_CHUNKED || H5Pget_chunk(creation, 2, chunk) > 0);
    column->chunk_length = chunk[0];
    column->filtered = ok && H5Pget_nfilters(creation) > 0;
    h5_drop(creation);
    return ok;
}

bool column_open(column_reader *column, h5_file *file, column_shape shape, failure *why)
{
    *column = (column_reader){.file = file, .shape = shape};
    h5_guard guard = h5_enter();
    bool ok = resume(column) && has_shape(column) && learn_storage(column);
    if (column->filtered || h5_closes_datasets(file)) {
        suspend(column);
    }
    h5_leave(guard);
    if (failure_is_set(&file->io_failure)) {
        return fail_as(why, &file->io_failure);
    }
    return ok || fail(why, "%s is damaged: /%s is missing, unreadable or of the wrong type",
                      file->path, shape.name);
}

bool column_read(column_reader *column, uint64_t count, buffer *cells, failure *why)
{
    if (count > column->length - column->position) {
        return fail(why, "%s is damaged: /%s is too short", column->file->path, column->shape.name);
    }
    if (count == 0) {
        return true;
    }
    char *place = buffer_reserve(cells, count * column->shape.width);
    if (place == NULL) {
        return fail_memory(why);
    }
    hsize_t corner[] = {column->position, 0};
    hsize_t size[] = {count, elements_of(column)};
    h5_guard guard = h5_enter();
    hid_t memory = H5Screate_simple(column_rank(column->shape), size, NULL);
    bool ok =
        memory >= 0 && resume(column) &&
        H5Sselect_hyperslab(column->space, H5S_SELECT_SET, corner, NULL, size, NULL) >= 0 &&
        H5Dread(column->dataset, column->type, memory, column->space, H5P_DEFAULT, place) >= 0;
    ok = h5_check(column->file, ok, why);
    h5_drop(memory);
    if (h5_closes_datasets(column->file)) {
        suspend(column);
    }
    h5_leave(guard);
    column->position += count;
    cells->size += count * column->shape.width;
    return ok;
}

static bool read_stored(column_reader *column, buffer *stored, bool *deflated, failure *why)
{
    hsize_t corner[] = {column->position};
    hsize_t size = 0;
    uint32_t skipped_filters = 0;
    h5_guard guard = h5_enter();
    bool ok = resume(column) && H5Dget_chunk_storage_size(column->dataset, corner, &size) >= 0 &&
              size > 0 && size <= column->file->size;
    char *place = ok ? buffer_reserve(stored, size) : NULL;
    ok = place != NULL && h5_read_raw_chunk(column->dataset, corner, &skipped_filters, place, size);
    ok = buffer_check(stored, why) && h5_check(column->file, ok, why);
    if (h5_closes_datasets(column->file)) {
        suspend(column);
    }
    h5_leave(guard);
    stored->size = ok ? size : 0;
    *deflated = column->filtered && skipped_filters != UINT32_MAX && (skipped_filters & 1) == 0;
    return ok;
}

static bool inflate_chunk(buffer *cells, size_t size, failure *why)
{
    buffer stored = *cells;
    *cells = (buffer){0};
    char *place = buffer_reserve(cells, size);
    uLongf inflated = size;
    if (place != NULL &&
        uncompress((Bytef *)place, &inflated, (const Bytef *)stored.data, stored.size) == Z_OK) {
        cells->size = inflated;
    }
    buffer_free(&stored);
    return buffer_check(cells, why);
}

bool column_read_chunk(column_reader *column, buffer *cells, failure *why)
{
    uint64_t count = min_u64(column->chunk_length, column->length - column->position);
    uint64_t size = column->chunk_length * column->shape.width;
    bool deflated = false;
    buffer_clear(cells);
    if (count > 0 && size <= largest_string_chunk &&
        (!read_stored(column, cells, &deflated, why) ||
         (deflated && !inflate_chunk(cells, size, why)))) {
        return false;
    }
    if (count == 0 || cells->size != size) {
        return fail(why, "%s is damaged: a chunk of /%s is unreadable", column->file->path,
                    column->shape.name);
    }
    cells->size = count * column->shape.width;
    column->position += count;
    return true;
}

void column_close(column_reader *column)
{
    if (column->file != NULL) {
        h5_guard guard = h5_enter();
        h5_drop(column->space);
        h5_drop(column->type);
        h5_drop(column->dataset);
        h5_leave(guard);
    }
    *column = (column_reader){0};
}
