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

hid_t dataset_open_id(hid_t file, const char *name, hid_t access)
{
    const char *slash = strrchr(name, '/');
    const char *base = slash != NULL ? slash + 1 : name;
    char renamed[PATH_MAX];
    snprintf(renamed, sizeof renamed, "%.*s_nc4_non_coord_%s", (int)(base - name), name, base);
    return H5Dopen2(file, H5Lexists(file, renamed, H5P_DEFAULT) > 0 ? renamed : name, access);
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
        [MR_F32] = 0x1.ep122,     [MR_F64] = 0x1.ep122,      [MR_STRING] = 0,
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
              fill == netcdf_default_fill(opened->layout.fields[0].element))));
}

static bool is_dimension_only(hid_t id)
{
    char label[sizeof DIMENSION_ONLY] = "";
    hid_t name = H5Aexists(id, "NAME") > 0 ? H5Aopen(id, "NAME", H5P_DEFAULT) : -1;
    hid_t type = H5Tcopy(H5T_C_S1);
    hid_t space = name >= 0 ? H5Aget_space(name) : -1;
    bool is_so = space >= 0 && H5Sget_simple_extent_npoints(space) == 1 &&
                 H5Tset_size(type, sizeof label) >= 0 && H5Aread(name, type, label) >= 0 &&
                 strcmp(label, DIMENSION_ONLY) == 0;
    h5_drop(space);
    h5_drop(type);
    h5_drop(name);
    return is_so;
}

bool dataset_exists(const dataset *beside, const char *name)
{
    h5_guard guard = h5_enter();
    hid_t id = dataset_open_id(beside->file, name, H5P_DEFAULT);
    /* A link that cannot be followed is left for dataset_open to refuse. */
    bool exists = id >= 0 ? !is_dimension_only(id) : H5Lexists(beside->file, name, H5P_DEFAULT) > 0;
    h5_drop(id);
    h5_leave(guard);
    return exists;
}

static void name_dimension(dataset *opened, hid_t scale, dataset_dimension *dimension)
{
    char path[PATH_MAX] = "";
    if (scale >= 0 && H5Iget_name(scale, path, sizeof path) > 0) {
        const char *copy = arena_copy(&opened->memory, mr_string(path));
        const char *slash = copy != NULL ? strrchr(copy, '/') : NULL;
        dimension->name = slash != NULL ? slash + 1 : copy;
        dimension->coordinate = is_dimension_only(scale) ? NULL : copy;
    }
}

static bool name_dimensions(dataset *opened, dataset_dimension *dimensions)
{
    const mr_attribute *labels = dataset_find_attribute(opened, "DIMENSION_LABELS");
    for (unsigned i = 0; i < opened->layout.dimensions; i++) {
        bool has_label = labels != NULL && labels->element == MR_STRING && i < labels->count;
        const char *label = has_label ? ((const char *const *)labels->data)[i] : "";
        dimensions[i] = (dataset_dimension){.name = label[0] != '\0' ? label : NULL};
    }
    const char *class = attribute_text(dataset_find_attribute(opened, "CLASS"));
    if (class != NULL && strcmp(class, "DIMENSION_SCALE") == 0 && opened->layout.dimensions > 0) {
        name_dimension(opened, opened->id, &dimensions[0]);
    }
    hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    void *items = NULL;
    size_t count = 0;
    bool ok = type >= 0 && read_list(opened->id, "DIMENSION_LIST", type, &items, &count);
    const hvl_t *scales = items;
    for (size_t i = 0; i < count; i++) {
        if (i < opened->layout.dimensions && scales[i].len > 0) {
            hid_t scale = H5Rdereference2(opened->id, H5P_DEFAULT, H5R_OBJECT, scales[i].p);
            /* In plain HDF5, a scale that was deleted leaves its reference behind. */
            ok &= scale >= 0 || !opened->layout.is_netcdf;
            name_dimension(opened, scale, &dimensions[i]);
            h5_drop(scale);
        }
        H5free_memory(scales[i].p);
    }
    free(items);
    h5_drop(type);
    return ok;
}

bool dataset_get_dimensions(dataset *opened, dataset_dimension *dimensions, failure *why)
{
    h5_guard guard = h5_enter();
    bool ok = dataset_check_call(opened, name_dimensions(opened, dimensions), why);
    h5_leave(guard);
    return ok;
}

bool dataset_apply_netcdf(dataset *opened, failure *why)
{
    dataset_layout *layout = &opened->layout;
    if (is_dimension_only(opened->id)) {
        return refuse(why, "%s: %s is a NetCDF dimension that has no values", opened->path,
                      opened->name);
    }
    layout->is_netcdf = is_netcdf(opened);
    return !layout->is_netcdf || !layout->is_chunked ||
           (dataset_check_call(opened, measure_unlimited_dimensions(opened), why) &&
            dataset_count_elements(opened, why));
}
