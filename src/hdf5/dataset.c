#include <stdlib.h>

#include "base/array.h"
#include "base/file_alias.h"
#include "base/quantity.h"
#include "base/string_list.h"
#include "hdf5/dataset_handle.h"
#include "hdf5/memory_reserve.h"

bool dataset_check_call(const dataset *opened, bool succeeded, failure *why)
{
    if (opened->memory.failed || opened->strings.failed) {
        return fail_memory(why);
    }
    if (succeeded || !h5_had_memory(why)) {
        return succeeded;
    }
    failure detail = {0};
    h5_explain(&detail);
    if (opened->file < 0) {
        return dataset_refuse_file(opened, detail.message, why);
    }
    return refuse(why, "%s: cannot read the dataset %s%s", opened->path, opened->name,
                  detail.message);
}

static bool open_file(dataset *opened, failure *why)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    bool ok = access >= 0 && h5_input_driver_attach(access, &opened->driver) && h5_lzf_register();
    opened->file = ok ? H5Fopen(file_location(opened->path), H5F_ACC_RDONLY, access) : -1;
    ok = dataset_check_call(opened, opened->file >= 0, why);
    h5_drop(access);
    return ok;
}

bool dataset_count_elements(dataset *opened, failure *why)
{
    dataset_layout *layout = &opened->layout;
    uint64_t bytes = layout->element_size;
    for (unsigned i = 0; i < layout->dimensions; i++) {
        if (__builtin_mul_overflow(bytes, layout->shape[i], &bytes)) {
            return refuse(why, "%s: the dataset %s has over 2^64 bytes", opened->path,
                          opened->name);
        }
    }
    layout->count = bytes / layout->element_size;
    return true;
}

static bool read_shape(dataset *opened, failure *why)
{
    dataset_layout *layout = &opened->layout;
    hsize_t shape[MOST_DIMENSIONS];
    hsize_t chunk[MOST_DIMENSIONS];
    hid_t space = H5Dget_space(opened->id);
    int dimensions = space >= 0 ? H5Sget_simple_extent_dims(space, shape, NULL) : -1;
    bool ok = dataset_check_call(opened, dimensions >= 0, why);
    bool is_null = ok && H5Sget_simple_extent_type(space) == H5S_NULL;
    h5_drop(space);

    H5D_layout_t storage = H5Pget_layout(opened->creation);
    layout->is_virtual = storage == H5D_VIRTUAL;
    layout->is_chunked = storage == H5D_CHUNKED;
    layout->is_filtered = layout->is_chunked && H5Pget_nfilters(opened->creation) > 0;
    ok = ok && dataset_check_call(opened,
                                  !layout->is_chunked || H5Pget_chunk(opened->creation, dimensions,
                                                                      chunk) == dimensions,
                                  why);
    for (int i = 0; ok && i < dimensions; i++) {
        layout->dimensions++;
        layout->shape[i] = layout->stored_shape[i] = shape[i];
        layout->chunk[i] = layout->is_chunked ? max_u64(chunk[i], 1) : 1;
    }
    dataset_list_filters(opened);
    return ok && (is_null || dataset_count_elements(opened, why));
}

/* Strings are read a few at a time, so HDF5 must keep the chunk that they come from. */
static bool reopen_with_cache(dataset *opened, failure *why)
{
    const dataset_layout *layout = &opened->layout;
    size_t size = 2 * shape_volume(layout->dimensions, layout->chunk) * layout->element_size;
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    bool ok = access >= 0 && H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, size,
                                                H5D_CHUNK_CACHE_W0_DEFAULT) >= 0;
    if (ok && size > MIB) {
        h5_drop(opened->id);
        opened->id = dataset_open_id(opened->file, opened->name, access);
    }
    ok = dataset_check_call(opened, ok && opened->id >= 0, why);
    h5_drop(access);
    return ok;
}

bool dataset_attach(dataset *opened, const char *path, const dataset *beside, const char *name,
                    failure *why)
{
    *opened = (dataset){.path = string_copy(path, why), .name = name};
    if (beside != NULL && H5Iinc_ref(beside->file) >= 0) {
        opened->file = beside->file;
    }
    if (opened->path == NULL || (opened->file == 0 && !open_file(opened, why))) {
        return false;
    }
    opened->id = dataset_open_id(opened->file, name, H5P_DEFAULT);
    if (opened->id < 0) {
        return h5_had_memory(why) && dataset_refuse_name(opened, why);
    }
    opened->creation = H5Dget_create_plist(opened->id);
    return dataset_check_call(opened, opened->creation >= 0, why) &&
           dataset_set_type(opened, H5Dget_type(opened->id), why) && read_shape(opened, why) &&
           (!opened->layout.has_pointers || !opened->layout.is_filtered ||
            reopen_with_cache(opened, why));
}

void dataset_release(dataset *opened)
{
    h5_drop(opened->memory_type);
    h5_drop(opened->creation);
    h5_drop(opened->id);
    h5_drop(opened->file);
    if (opened->driver > 0) {
        H5FDunregister(opened->driver);
    }
    arena_free(&opened->strings);
    arena_free(&opened->memory);
    free(opened->path);
}

dataset *dataset_open(const char *path, const dataset *beside, const char *name, bool raw,
                      dataset_layout *layout, failure *why)
{
    dataset *opened = h5_prepare(why) ? array_new(1, sizeof *opened, why) : NULL;
    if (opened == NULL) {
        return NULL;
    }
    h5_guard guard = h5_enter();
    bool ok = dataset_attach(opened, path, beside, name, why) &&
              dataset_read_attributes(opened, why) && dataset_apply_matlab(opened, raw, why) &&
              (raw || dataset_apply_netcdf(opened, why));
    h5_leave(guard);
    if (!ok) {
        dataset_close(opened);
        return NULL;
    }
    *layout = opened->layout;
    return opened;
}

void dataset_close(dataset *opened)
{
    if (opened != NULL) {
        h5_guard guard = h5_enter();
        dataset_release(opened);
        h5_leave(guard);
        free(opened);
    }
}

static void *allocate_string(size_t size, void *context)
{
    dataset *opened = context;
    opened->has_too_much_text = opened->strings.size + size > opened->string_limit;
    return opened->has_too_much_text ? NULL : arena_allocate(&opened->strings, size, 1);
}

static void keep_string(void *string, void *context)
{
    (void)string;
    (void)context;
}

static bool read_selection(dataset *opened, hid_t in_memory, hid_t in_file, void *data,
                           failure *why)
{
    arena_free(&opened->strings);
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    bool ok = transfer >= 0 &&
              H5Pset_vlen_mem_manager(transfer, allocate_string, opened, keep_string, NULL) >= 0 &&
              H5Dread(opened->id, opened->memory_type, in_memory, in_file, transfer, data) >= 0;
    if (!ok && opened->has_too_much_text) {
        refuse(why, "%s: the strings of the dataset %s need more --memory", opened->path,
               opened->name);
        why->error_number = DATASET_TOO_MUCH_TEXT;
    }
    ok = dataset_check_call(opened, ok, why);
    h5_drop(transfer);
    return ok;
}

bool dataset_read(dataset *opened, const array_box *box, void *data, size_t string_limit,
                  failure *why)
{
    int dimensions = (int)opened->layout.dimensions;
    hsize_t start[MOST_DIMENSIONS] = {0};
    hsize_t shape[MOST_DIMENSIONS] = {0};
    hsize_t stored[MOST_DIMENSIONS] = {0};
    const hsize_t origin[MOST_DIMENSIONS] = {0};
    size_t size = opened->layout.element_size;
    bool is_stored = true;
    for (int i = 0; i < dimensions; i++) {
        start[i] = box->start[i];
        shape[i] = box->shape[i];
        size *= box->shape[i];
        uint64_t end = opened->layout.stored_shape[i];
        is_stored &= start[i] < end;
        stored[i] = is_stored ? min_u64(shape[i], end - start[i]) : 0;
    }
    opened->string_limit = string_limit;

    h5_guard guard = h5_enter();
    /* Where nothing was written and there is no fill value, HDF5 leaves memory as it is. */
    if (opened->layout.is_chunked || opened->layout.is_virtual || opened->layout.has_pointers ||
        H5Dget_storage_size(opened->id) == 0) {
        memset(data, 0, size);
    }
    if (!is_stored) {
        h5_leave(guard);
        return true;
    }
    hid_t in_memory = H5Screate_simple(dimensions, shape, NULL);
    hid_t in_file = in_memory >= 0 ? H5Dget_space(opened->id) : -1;
    bool ok = in_file >= 0 &&
              (dimensions == 0 ||
               (H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, stored, NULL) >= 0 &&
                H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, origin, NULL, stored, NULL) >= 0));
    ok = dataset_check_call(opened, ok, why) &&
         read_selection(opened, in_memory, in_file, data, why);
    h5_drop(in_file);
    h5_drop(in_memory);
    h5_leave(guard);
    return ok;
}
