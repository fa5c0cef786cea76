/* The inside of an open dataset. These functions stand between h5_enter and h5_leave. */
#ifndef RESULT_DATASET_HANDLE_H
#define RESULT_DATASET_HANDLE_H

#include "result/dataset.h"
#include "result/h5_file.h"

struct dataset {
    char *path;
    const char *name;
    hid_t file;
    hid_t id;
    hid_t creation;
    hid_t memory_type;
    dataset_layout layout;
};

/* On failure too, `opened` must be released. */
bool dataset_attach(dataset *opened, const char *path, const char *name, failure *why);
void dataset_release(dataset *opened);

/* Unless the calls `succeeded`, refuses with HDF5's reason, which its next call would erase. */
bool dataset_went_well(const dataset *opened, bool succeeded, failure *why);

/* Refuses a name that is no dataset, and lists those that are. */
bool dataset_refuse_name(const dataset *opened, failure *why);

#endif
