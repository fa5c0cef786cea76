#include <stdlib.h>

#include "base/array.h"
#include "base/string_list.h"
#include "hdf5/dataset_handle.h"
#include "hdf5/headroom.h"

bool dataset_check_call(const dataset *opened, bool succeeded, failure *why)
{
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

bool dataset_refuse(const dataset *opened, failure *why, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    failure_set_list(why, MR_REFUSED, format, arguments);
    va_end(arguments);
    return fail_within(why, "%s: cannot decode the dataset %s (--raw reads the stored values)",
                       opened->path, opened->name);
}

static bool open_file(dataset *opened, failure *why)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    bool ok = access >= 0 && h5_input_driver_attach(access, &opened->driver) && h5_lzf_register();
    opened->file = ok ? H5Fopen(opened->path, H5F_ACC_RDONLY, access) : -1;
    ok = dataset_check_call(opened, opened->file >= 0, why);
    h5_drop(access);
    return ok;
}

static hid_t half_type(void)
{
    hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    if (type < 0 || H5Tset_fields(type, 15, 10, 5, 0, 10) < 0 || H5Tset_size(type, 2) < 0 ||
        H5Tset_ebias(type, 15) < 0) {
        h5_drop(type);
        return -1;
    }
    return type;
}

static hid_t memory_type_of(mr_element element)
{
    const hid_t native[] = {
        [MR_I8] = H5T_NATIVE_INT8,    [MR_I16] = H5T_NATIVE_INT16,  [MR_I32] = H5T_NATIVE_INT32,
        [MR_I64] = H5T_NATIVE_INT64,  [MR_U8] = H5T_NATIVE_UINT8,   [MR_U16] = H5T_NATIVE_UINT16,
        [MR_U32] = H5T_NATIVE_UINT32, [MR_U64] = H5T_NATIVE_UINT64, [MR_F32] = H5T_NATIVE_FLOAT,
        [MR_F64] = H5T_NATIVE_DOUBLE,
    };
    return element == MR_F16 ? half_type() : H5Tcopy(native[element]);
}

mr_element dataset_element_of(hid_t type)
{
    H5T_class_t kind = H5Tget_class(type);
    size_t size = H5Tget_size(type);
    size_t place = 0;
    size_t exponent_bits = 0;
    size_t fraction_bits = 0;
    if (size > 8) {
        return 0;
    }
    if (kind == H5T_INTEGER || kind == H5T_ENUM) {
        int narrowest = H5Tget_sign(type) == H5T_SGN_NONE ? MR_U8 : MR_I8;
        return (mr_element)(narrowest + (size > 1) + (size > 2) + (size > 4));
    }
    if (kind != H5T_FLOAT ||
        H5Tget_fields(type, &place, &place, &exponent_bits, &place, &fraction_bits) < 0) {
        return 0;
    }
    if (exponent_bits == 5 && fraction_bits == 10) {
        return MR_F16;
    }
    return exponent_bits <= 8 && fraction_bits <= 23 ? MR_F32 : MR_F64;
}

bool dataset_set_element(dataset *opened, mr_element element, failure *why)
{
    opened->layout.element = element;
    opened->layout.element_size = element_size(element);
    h5_drop(opened->memory_type);
    opened->memory_type = memory_type_of(element);
    return dataset_check_call(opened, opened->memory_type >= 0, why);
}

bool dataset_read_as(dataset *opened, mr_element element, dataset_layout *layout, failure *why)
{
    h5_guard guard = h5_enter();
    bool ok = dataset_set_element(opened, element, why);
    h5_leave(guard);
    *layout = opened->layout;
    return ok;
}

static bool read_type(dataset *opened, failure *why)
{
    hid_t type = H5Dget_type(opened->id);
    if (!dataset_check_call(opened, type >= 0, why)) {
        return false;
    }
    mr_element element = dataset_element_of(type);
    h5_drop(type);
    if (element == 0) {
        return refuse(why, "%s: the dataset %s holds neither integers nor floats of up to 64 bits",
                      opened->path, opened->name);
    }
    return dataset_set_element(opened, element, why);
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
    return ok && (is_null || dataset_count_elements(opened, why));
}

bool dataset_attach(dataset *opened, const char *path, const char *name, failure *why)
{
    *opened = (dataset){.path = string_copy(path, why), .name = name};
    if (opened->path == NULL || !open_file(opened, why)) {
        return false;
    }
    opened->id = dataset_open_renamed(opened->file, name);
    if (opened->id < 0) {
        opened->id = H5Dopen2(opened->file, name, H5P_DEFAULT);
    }
    if (opened->id < 0) {
        return h5_had_memory(why) && dataset_refuse_name(opened, why);
    }
    opened->creation = H5Dget_create_plist(opened->id);
    return dataset_check_call(opened, opened->creation >= 0, why) && read_type(opened, why) &&
           read_shape(opened, why);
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
    free(opened->path);
}

dataset *dataset_open(const char *path, const char *name, bool raw, dataset_layout *layout,
                      failure *why)
{
    dataset *opened = h5_prepare(why) ? array_new(1, sizeof *opened, why) : NULL;
    if (opened == NULL) {
        return NULL;
    }
    h5_guard guard = h5_enter();
    bool ok = dataset_attach(opened, path, name, why) && dataset_apply_matlab(opened, raw, why) &&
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

bool dataset_read(dataset *opened, const array_box *box, void *data, failure *why)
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
    /* Where nothing was written and there is no fill value, HDF5 leaves memory as it is. */
    memset(data, 0, size);
    if (!is_stored) {
        return true;
    }

    h5_guard guard = h5_enter();
    hid_t in_memory = H5Screate_simple(dimensions, shape, NULL);
    hid_t in_file = in_memory >= 0 ? H5Dget_space(opened->id) : -1;
    bool ok = in_file >= 0 &&
              (dimensions == 0 ||
               (H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, stored, NULL) >= 0 &&
                H5Sselect_hyperslab(in_memory, H5S_SELECT_SET, origin, NULL, stored, NULL) >= 0)) &&
              H5Dread(opened->id, opened->memory_type, in_memory, in_file, H5P_DEFAULT, data) >= 0;
    ok = dataset_check_call(opened, ok, why);
    h5_drop(in_file);
    h5_drop(in_memory);
    h5_leave(guard);
    return ok;
}
