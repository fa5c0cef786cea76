/* What to tell someone who asked for a dataset that is not there. */
#include "base/buffer.h"
#include "result/dataset_handle.h"

enum {
    LISTED_BYTES = 1500
};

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
    if (dataset_went_well(opened, listed, why) && buffer_check(&names, why)) {
        refuse(why, "%s has no dataset %s; it has %s", opened->path, opened->name,
               names.size > 0 ? names.data : "none at all");
    }
    buffer_free(&names);
    return false;
}
