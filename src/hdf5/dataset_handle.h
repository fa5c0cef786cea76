/* The inside of an open dataset. These functions stand between h5_enter and h5_leave. */
#ifndef HDF5_DATASET_HANDLE_H
#define HDF5_DATASET_HANDLE_H

#include "hdf5/dataset.h"
#include "hdf5/internal.h"

struct dataset {
    char *path;
    const char *name;
    hid_t driver;
    hid_t file;
    hid_t id;
    hid_t creation;
    hid_t memory_type;
    dataset_layout layout;
    arena memory;  /* for the layout */
    arena strings; /* of the latest reading */
    size_t string_limit;
    bool has_too_much_text;
    bool index_is_checked;
};

/* On failure too, `opened` must be released. */
bool dataset_attach(dataset *opened, const char *path, const dataset *beside, const char *name,
                    failure *why);
void dataset_release(dataset *opened);

/* Unless the calls `succeeded`, refuses with HDF5's reason, which its next call would erase. */
bool dataset_check_call(const dataset *opened, bool succeeded, failure *why);

/* The narrowest that holds every value of the type, or 0. An enumeration counts as its integers. */
mr_element dataset_element_of(hid_t type);

/* A new identifier for the type of a number. */
hid_t dataset_memory_type(mr_element element);

/* Fills in the layout's fields, and closes `type`. */
bool dataset_set_type(dataset *opened, hid_t type, failure *why);

void dataset_list_filters(dataset *opened);
bool dataset_count_elements(dataset *opened, failure *why);
bool dataset_read_attributes(dataset *opened, failure *why);
const mr_attribute *dataset_find_attribute(const dataset *opened, const char *name);

/* These make the layout what MATLAB or NetCDF would show. */
bool dataset_apply_matlab(dataset *opened, bool raw, failure *why);
bool dataset_apply_netcdf(dataset *opened, failure *why);

/* Also finds a variable that NetCDF renamed, as it has the name of a dimension without being its
 * coordinate. */
hid_t dataset_open_id(hid_t file, const char *name, hid_t access);

/* Refuses a file that HDF5 cannot open, by its format if that is a known one. */
bool dataset_refuse_file(const dataset *opened, const char *detail, failure *why);

/* Refuses a name that is no dataset, and lists those that are. */
bool dataset_refuse_name(const dataset *opened, failure *why);

#endif
