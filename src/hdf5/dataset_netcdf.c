/* How NetCDF-4 lays its variables out in HDF5. A dimension is a dataset too, a "dimension scale",
 * and attributes link it with the variables that have it. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "hdf5/dataset_handle.h"

#define DIMENSION_ONLY "This is a netCDF dimension but not a netCDF variable"

typedef struct dimension_user {
    hobj_ref_t variable;
    int axis;
} dimension_user;

hid_t dataset_open_renamed(hid_t file, const char *name)
{
    const char *slash = strrchr(name, '/');
    const char *base = slash != NULL ? slash + 1 : name;
    char renamed[PATH_MAX];
    snprintf(renamed, sizeof renamed, "%.*s_nc4_non_coord_%s", (int)(base - name), name, base);
    return H5Lexists(file, renamed, H5P_DEFAULT) > 0 ? H5Dopen2(file, renamed, H5P_DEFAULT) : -1;
}

/* Reads an attribute that is a list. Without one, `count` is 0. The caller frees `items`. */
static bool read_list(hid_t owner, const char *name, hid_t type, void **items, size_t *count)
{
    *items = NULL;
    *count = 0;
    htri_t exists = H5Aexists(owner, name);
    if (exists <= 0) {
        return exists == 0;
    }
    hid_t id = H5Aopen(owner, name, H5P_DEFAULT);
    hid_t space = id >= 0 ? H5Aget_space(id) : -1;
    hssize_t length = space >= 0 ? H5Sget_simple_extent_npoints(space) : -1;
    *items = length >= 0 ? calloc((size_t)length + 1, H5Tget_size(type)) : NULL;
    bool ok = *items != NULL && H5Aread(id, type, *items) >= 0;
    *count = ok ? (size_t)length : 0;
    h5_drop(space);
    h5_drop(id);
    return ok;
}

static bool lengthen_to(hid_t variable, int axis, uint64_t *length)
{
    hsize_t shape[MOST_DIMENSIONS];
    hid_t space = variable >= 0 ? H5Dget_space(variable) : -1;
    bool ok = space >= 0 && axis >= 0 && H5Sget_simple_extent_dims(space, shape, NULL) > axis;
    *length = ok ? max_u64(*length, shape[axis]) : *length;
    h5_drop(space);
    return ok;
}

/* An unlimited dimension is as long as the longest of its variables. */
static bool measure_dimension(hid_t scale, uint64_t *length)
{
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(dimension_user));
    void *items = NULL;
    size_t count = 0;
    bool ok =
        type >= 0 && lengthen_to(scale, 0, length) &&
        H5Tinsert(type, "dataset", offsetof(dimension_user, variable), H5T_STD_REF_OBJ) >= 0 &&
        H5Tinsert(type, "dimension", offsetof(dimension_user, axis), H5T_NATIVE_INT) >= 0 &&
        read_list(scale, "REFERENCE_LIST", type, &items, &count);
    const dimension_user *users = items;
    for (size_t i = 0; i < count; i++) {
        /* A variable that was deleted leaves its reference behind. */
        hid_t variable = H5Rdereference2(scale, H5P_DEFAULT, H5R_OBJECT, &users[i].variable);
        lengthen_to(variable, users[i].axis, length);
        h5_drop(variable);
    }
    free(items);
    h5_drop(type);
    return ok;
}

static bool measure_unlimited_dimensions(dataset *opened)
{
    dataset_layout *layout = &opened->layout;
    hsize_t most[MOST_DIMENSIONS];
    hid_t space = H5Dget_space(opened->id);
    hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    void *items = NULL;
    size_t count = 0;
    bool ok = space >= 0 && type >= 0 && H5Sget_simple_extent_dims(space, NULL, most) >= 0 &&
              read_list(opened->id, "DIMENSION_LIST", type, &items, &count);
    if (ok && count == 0 && most[0] == H5S_UNLIMITED) {
        ok = measure_dimension(opened->id, &layout->shape[0]); /* a coordinate is its own scale */
    }
    const hvl_t *scales = items;
    for (size_t i = 0; i < count; i++) {
        if (ok && i < layout->dimensions && most[i] == H5S_UNLIMITED && scales[i].len > 0) {
            hid_t scale = H5Rdereference2(opened->id, H5P_DEFAULT, H5R_OBJECT, scales[i].p);
            ok = scale < 0 || measure_dimension(scale, &layout->shape[i]);
            h5_drop(scale);
        }
        H5free_memory(scales[i].p);
    }
    free(items);
    h5_drop(type);
    h5_drop(space);
    return ok;
}

long double netcdf_default_fill(mr_element element)
{
    static const long double FILLS[] = {
        [MR_I8] = -INT8_MAX,      [MR_I16] = -INT16_MAX,     [MR_I32] = -INT32_MAX,
        [MR_I64] = 1 - INT64_MAX, [MR_U8] = UINT8_MAX,       [MR_U16] = UINT16_MAX,
        [MR_U32] = UINT32_MAX,    [MR_U64] = UINT64_MAX - 1, [MR_F16] = 0x1.ep122,
        [MR_F32] = 0x1.ep122,     [MR_F64] = 0x1.ep122,
    };
    return FILLS[element];
}

/* Libraries before NetCDF 4.4.1 did not label their files, so those are known by fill values. */
static bool is_netcdf(const dataset *opened)
{
    long double fill = 0;
    return H5Aexists_by_name(opened->id, "/", "_NCProperties", H5P_DEFAULT) > 0 ||
           H5Aexists_by_name(opened->id, "/", "_nc3_strict", H5P_DEFAULT) > 0 ||
           H5Aexists(opened->id, "_Netcdf4Dimid") > 0 ||
           H5Aexists(opened->id, "_Netcdf4Coordinates") > 0 ||
           ((H5Aexists(opened->id, "DIMENSION_LIST") > 0 ||
             H5Aexists(opened->id, "REFERENCE_LIST") > 0) &&
            (H5Aexists(opened->id, "_FillValue") > 0 ||
             (H5Pget_fill_value(opened->creation, H5T_NATIVE_LDOUBLE, &fill) >= 0 &&
              fill == netcdf_default_fill(opened->layout.element))));
}

bool dataset_apply_netcdf(dataset *opened, failure *why)
{
    dataset_layout *layout = &opened->layout;
    dataset_attribute label;
    if (!dataset_find_attribute(opened, "NAME", &label, why)) {
        return false;
    }
    if (strncmp(label.text, DIMENSION_ONLY, strlen(DIMENSION_ONLY)) == 0) {
        return refuse(why, "%s: %s is a NetCDF dimension that has no values", opened->path,
                      opened->name);
    }
    layout->is_netcdf = is_netcdf(opened);
    return !layout->is_netcdf || !layout->is_chunked ||
           (dataset_check_call(opened, measure_unlimited_dimensions(opened), why) &&
            dataset_count_elements(opened, why));
}
