/* The attributes of a dataset, as numbers or text. */
#include <stdio.h>
#include <stdlib.h>

#include "hdf5/dataset_handle.h"

static bool read_text(hid_t id, hid_t type, dataset_attribute *found)
{
    if (H5Tis_variable_str(type) > 0) {
        char *text = NULL;
        bool ok = H5Aread(id, type, (void *)&text) >= 0;
        snprintf(found->text, sizeof found->text, "%s", text != NULL ? text : "");
        H5free_memory(text);
        return ok;
    }
    hid_t cut = H5Tcopy(type);
    bool ok = cut >= 0 && H5Tset_size(cut, sizeof found->text - 1) >= 0 &&
              H5Tset_strpad(cut, H5T_STR_NULLPAD) >= 0 && H5Aread(id, cut, found->text) >= 0;
    h5_drop(cut);
    return ok;
}

static bool read_value(hid_t id, hid_t type, hssize_t count, dataset_attribute *found)
{
    found->exists = count > 0;
    if (H5Tget_class(type) == H5T_STRING) {
        return count != 1 || read_text(id, type, found);
    }
    found->element = dataset_element_of(type);
    if (found->element == 0 || count == 0 || count > MOST_ATTRIBUTE_NUMBERS) {
        return true;
    }
    found->count = (size_t)count;
    return H5Aread(id, H5T_NATIVE_LDOUBLE, found->numbers) >= 0;
}

bool dataset_find_attribute(const dataset *opened, const char *name, dataset_attribute *found,
                            failure *why)
{
    *found = (dataset_attribute){.name = name};
    htri_t exists = H5Aexists(opened->id, name);
    if (exists <= 0) {
        return dataset_check_call(opened, exists == 0, why);
    }
    hid_t id = H5Aopen(opened->id, name, H5P_DEFAULT);
    hid_t type = id >= 0 ? H5Aget_type(id) : -1;
    hid_t space = type >= 0 ? H5Aget_space(id) : -1;
    hssize_t count = space >= 0 ? H5Sget_simple_extent_npoints(space) : -1;
    bool ok = dataset_check_call(opened, count >= 0 && read_value(id, type, count, found), why);
    h5_drop(space);
    h5_drop(type);
    h5_drop(id);
    return ok;
}

bool dataset_get_attribute(const dataset *opened, const char *name, dataset_attribute *found,
                           failure *why)
{
    h5_guard guard = h5_enter();
    bool ok = dataset_find_attribute(opened, name, found, why);
    h5_leave(guard);
    return ok;
}
