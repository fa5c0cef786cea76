#include "hdf5/attribute.h"

#include "hdf5/internal.h"

/* Takes over `type`. */
static bool put(const h5_file *file, const char *object, const char *name, hid_t type,
                const void *value, failure *why)
{
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate_by_name(file->id, object, name, type, space, H5P_DEFAULT,
                                        H5P_DEFAULT, H5P_DEFAULT);
    bool ok = attribute >= 0 && H5Awrite(attribute, type, value) >= 0;
    ok = attribute >= 0 && H5Aclose(attribute) >= 0 && ok;
    h5_drop(space);
    h5_drop(type);
    return h5_check(file, ok, why);
}

bool attribute_write_int(const h5_file *file, const char *name, int64_t number, failure *why)
{
    h5_guard guard = h5_enter();
    bool ok = put(file, ".", name, column_cell_type(CELL_INT64), &number, why);
    h5_leave(guard);
    return ok;
}

bool attribute_write_text(const h5_file *file, const char *name, const char *text,
                          bool fixed_length, failure *why)
{
    h5_guard guard = h5_enter();
    bool ok = fixed_length
                  ? put(file, ".", name, H5Tcreate(H5T_STRING, strlen(text) + 1), text, why)
                  : put(file, ".", name, column_cell_type(CELL_STRING), &text, why);
    h5_leave(guard);
    return ok;
}

bool attribute_write_on(const h5_file *file, const char *object, const char *name, const char *text,
                        failure *why)
{
    h5_guard guard = h5_enter();
    bool ok = put(file, object, name, column_cell_type(CELL_STRING), &text, why);
    h5_leave(guard);
    return ok;
}

bool attribute_find(const h5_file *file, const char *name, bool *found, failure *why)
{
    h5_guard guard = h5_enter();
    htri_t exists = H5Aexists(file->id, name);
    bool ok = h5_check(file, exists >= 0, why);
    h5_leave(guard);
    *found = exists > 0;
    return ok;
}

bool attribute_read_int(const h5_file *file, const char *name, int64_t *number, failure *why)
{
    h5_guard guard = h5_enter();
    hid_t attribute = H5Aopen(file->id, name, H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    bool ok = H5Sget_simple_extent_npoints(space) == 1 &&
              H5Aread(attribute, H5T_NATIVE_INT64, number) >= 0;
    h5_drop(space);
    h5_drop(attribute);
    ok = h5_check(file, ok, why);
    h5_leave(guard);
    return ok;
}

bool attribute_read_text(const h5_file *file, const char *name, buffer *text, failure *why)
{
    h5_guard guard = h5_enter();
    hid_t attribute = H5Aopen(file->id, name, H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    hid_t type = H5Aget_type(attribute);
    size_t size = H5Tget_size(type);
    bool ok = H5Sget_simple_extent_npoints(space) == 1 && H5Tget_class(type) == H5T_STRING &&
              H5Tis_variable_str(type) == 0 && size <= file->size;
    char *place = ok ? buffer_reserve(text, size) : NULL;
    ok = place != NULL && H5Aread(attribute, type, place) >= 0;
    text->size += ok ? strnlen(place, size) : 0;
    h5_drop(type);
    h5_drop(space);
    h5_drop(attribute);
    ok = h5_check(file, ok, why);
    h5_leave(guard);
    return ok;
}
