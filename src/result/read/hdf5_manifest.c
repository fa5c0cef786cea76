/* Reading the description that an HDF5 result carries. */
#include "hdf5/attribute.h"
#include "result/read/part_reader.h"

/* xarray and CDO copy a result's attributes to the files that they derive from it. The NetCDF
 * library marks those files as its own. */
static bool find_manifest(const h5_file *file, bool *found, failure *why)
{
    bool is_derived = false;
    bool ok = attribute_find(file, "format_version", found, why) &&
              (!*found || attribute_find(file, "manifest", found, why)) &&
              (!*found || attribute_find(file, "_NCProperties", &is_derived, why));
    *found = *found && !is_derived;
    return ok;
}

bool hdf5_recognise(const char *path)
{
    failure ignored = {0};
    h5_file *file = h5_open(path, &ignored);
    bool found = true;
    if (file != NULL) {
        find_manifest(file, &found, &ignored);
    }
    h5_close(file);
    return found;
}

bool hdf5_read_manifest(const char *path, manifest *described, failure *why)
{
    h5_file *file = h5_open(path, why);
    bool found = false;
    int64_t version = 0;
    buffer text = {0};
    bool ok = file != NULL && find_manifest(file, &found, why) &&
              (found || refuse(why, "%s is HDF5, but not a Millrace result", path)) &&
              attribute_read_int(file, "format_version", &version, why) &&
              manifest_check_version(version, path, why) &&
              attribute_read_text(file, "manifest", &text, why) &&
              manifest_parse(buffer_bytes(&text), path, described, why) &&
              ((described->part_count == 1 && described->stored.format == FORMAT_HDF5) ||
               fail(why, "%s is damaged: its manifest is that of a folder", path));
    buffer_free(&text);
    h5_close(file);
    return ok;
}
