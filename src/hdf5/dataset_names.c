/* What to tell someone who asked for a dataset that is not there. */
#include "base/array.h"
#include "base/file.h"
#include "hdf5/dataset_handle.h"

enum {
    LISTED_BYTES = 1500
};

bool dataset_refuse_file(const dataset *opened, const char *detail, failure *why)
{
    static const char *const LOOKALIKES[][2] = {
        {"\16\3\23\1", "an HDF4 file: convert it with h4toh5"},
        {"MATLAB 5.0", "a MATLAB file from before version 7.3: save it with -v7.3"},
    };
    char head[16] = "";
    file_peek(opened->path, head, sizeof head, &(failure){0});
    for (size_t i = 0; i < COUNT_OF(LOOKALIKES); i++) {
        if (strncmp(head, LOOKALIKES[i][0], strlen(LOOKALIKES[i][0])) == 0) {
            return refuse(why, "%s is not HDF5 but %s", opened->path, LOOKALIKES[i][1]);
        }
    }
    return refuse(why, "cannot read %s as an HDF5 file%s", opened->path, detail);
}

static herr_t list_dataset(hid_t root, const char *name, const H5L_info_t *link, void *context)
{
    (void)link;
    buffer *names = context;
    hid_t id = H5Dopen2(root, name, H5P_DEFAULT);
    bool is_full = id >= 0 && names->size > LISTED_BYTES;
    if (is_full) {
        buffer_printf(names, " and more");
    } else if (id >= 0) {
        buffer_printf(names, "%s/%s", names->size > 0 ? ", " : "", name);
    }
    h5_drop(id);
    return is_full;
}

bool dataset_refuse_name(const dataset *opened, failure *why)
{
    failure detail = {0};
    h5_explain(&detail);
    hid_t group = H5Gopen2(opened->file, opened->name, H5P_DEFAULT);
    h5_drop(group);
    if (group < 0 && H5Lexists(opened->file, opened->name, H5P_DEFAULT) > 0) {
        return refuse(why, "%s: cannot open %s as a dataset%s", opened->path, opened->name,
                      detail.message);
    }
    buffer names = {0};
    bool listed = H5Lvisit(opened->file, H5_INDEX_NAME, H5_ITER_INC, list_dataset, &names) >= 0;
    if (dataset_check_call(opened, listed, why) && buffer_check(&names, why)) {
        refuse(why, "%s has no dataset %s; it has %s", opened->path, opened->name,
               names.size > 0 ? names.data : "none at all");
        why->error_number = DATASET_ABSENT;
    }
    buffer_free(&names);
    return false;
}
