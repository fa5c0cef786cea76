/* The root attributes of an HDF5 result. */
#include <stdlib.h>

#include "base/array.h"
#include "hdf5/column.h"
#include "hdf5/table.h"
#include "result/manifest.h"

/* Takes over `type`. */
static bool put_attribute(const h5_file *file, const char *name, hid_t type, const void *value)
{
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(file->id, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool ok = attribute >= 0 && H5Awrite(attribute, type, value) >= 0;
    ok = attribute >= 0 && H5Aclose(attribute) >= 0 && ok;
    h5_drop(space);
    h5_drop(type);
    return ok;
}

static bool put_member(const h5_file *file, const char *name, const json_t *value)
{
    if (json_is_integer(value)) {
        int64_t number = json_integer_value(value);
        return put_attribute(file, name, column_cell_type(CELL_INT64), &number);
    }
    char *dumped = json_is_string(value) ? NULL : json_dumps(value, 0);
    const char *text = dumped != NULL ? dumped : json_string_value(value);
    bool ok = text != NULL && put_attribute(file, name, column_cell_type(CELL_STRING), &text);
    free(dumped);
    return ok;
}

/* A string of fixed length lies under HDF5's own checksums, so reading it is safe. */
static bool put_manifest(const h5_file *file, const json_t *described)
{
    char *text = json_dumps(described, JSON_COMPACT | JSON_ENSURE_ASCII);
    bool ok = text != NULL &&
              put_attribute(file, "manifest", H5Tcreate(H5T_STRING, strlen(text) + 1), text);
    free(text);
    return ok;
}

bool table_write_attributes(h5_file *file, const json_t *described, bool for_people, failure *why)
{
    static const char *const shown[] = {"format_version", "job",      "version", "options",
                                        "inputs",         "counters", "order",   "rows"};
    h5_guard guard = h5_enter();
    bool ok = put_manifest(file, described);
    for (size_t i = 0; ok && i < (for_people ? COUNT_OF(shown) : 1); i++) {
        ok = put_member(file, shown[i], json_object_get(described, shown[i]));
    }
    ok = h5_check(file, ok, why);
    h5_leave(guard);
    return ok;
}

/* Negative where the attributes cannot be read. */
static htri_t find_attributes(const h5_file *file)
{
    htri_t found = H5Aexists(file->id, "format_version");
    return found > 0 ? H5Aexists(file->id, "manifest") : found;
}

bool table_has_manifest(h5_file *file)
{
    h5_guard guard = h5_enter();
    bool found = find_attributes(file) > 0;
    h5_leave(guard);
    return found;
}

static bool get_version(const h5_file *file, int64_t *version)
{
    hid_t attribute = H5Aopen(file->id, "format_version", H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    bool ok = H5Sget_simple_extent_npoints(space) == 1 &&
              H5Aread(attribute, H5T_NATIVE_INT64, version) >= 0;
    h5_drop(space);
    h5_drop(attribute);
    return ok;
}

static bool get_manifest(const h5_file *file, buffer *text)
{
    hid_t attribute = H5Aopen(file->id, "manifest", H5P_DEFAULT);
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
    return ok;
}

bool table_read_manifest(h5_file *file, buffer *text, failure *why)
{
    int64_t version = 0;
    h5_guard guard = h5_enter();
    htri_t found = find_attributes(file);
    bool ok = h5_check(file, found >= 0, why) &&
              (found > 0 || refuse(why, "%s is HDF5, but not a Millrace result", file->path)) &&
              h5_check(file, get_version(file, &version), why) &&
              manifest_check_version(version, file->path, why) &&
              h5_check(file, get_manifest(file, text), why);
    h5_leave(guard);
    return ok;
}
