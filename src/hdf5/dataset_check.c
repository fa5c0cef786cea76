/* Checks all that a dataset depends on. HDF5 reads a virtual dataset's missing source, and the
 * missing end of an external file, as fill values without a word. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/quantity.h"
#include "hdf5/dataset_handle.h"

enum {
    MOST_NESTING = 8 /* of virtual datasets */
};

typedef struct check_scope {
    uint64_t first;
    uint64_t last;
    size_t size_limit;
    unsigned nesting;
    const char *input;
    uint64_t *newest;
} check_scope;

typedef struct path_text {
    char text[PATH_MAX];
} path_text;

static bool check_dataset(const dataset *opened, check_scope scope, failure *why);

static bool check_filters(const dataset *opened, size_t size_limit, failure *why)
{
    for (int i = 0; i < H5Pget_nfilters(opened->creation); i++) {
        char name[64] = "";
        H5Z_filter_t filter = H5Pget_filter2(opened->creation, (unsigned)i, NULL, NULL, NULL,
                                             sizeof name, name, NULL);
        if (!dataset_check_call(opened, filter >= 0, why)) {
            return false;
        }
        if (H5Zfilter_avail(filter) <= 0) {
            return refuse(why,
                          "%s: the dataset %s needs HDF5 filter %d (%s), which is not installed: "
                          "name its folder in HDF5_PLUGIN_PATH",
                          opened->path, opened->name, filter, name[0] != '\0' ? name : "unnamed");
        }
    }
    uint64_t size = opened->layout.element_size;
    for (unsigned i = 0; i < opened->layout.dimensions; i++) {
        size *= opened->layout.chunk[i];
    }
    if (size > GIB) {
        return refuse(why, "%s: the dataset %s has packed chunks of %s, over the limit of 1 GiB",
                      opened->path, opened->name, quantity_show_size(size).text);
    }
    return size <= size_limit ||
           refuse(why, "%s: the dataset %s has packed chunks of %s, which need --memory %s",
                  opened->path, opened->name, quantity_show_size(size).text,
                  quantity_memory_for(size).text);
}

/* An empty `folder` is the current one. A path that is too long comes out empty. */
static path_text join(mr_bytes folder, const char *name)
{
    path_text path;
    int size = snprintf(path.text, sizeof path.text, "%.*s%s%s", (int)folder.size, folder.data,
                        folder.size > 0 ? "/" : "", name);
    if (size < 0 || (size_t)size >= sizeof path.text) {
        path.text[0] = '\0';
    }
    return path;
}

/* The folder that HDF5_VDS_PREFIX or HDF5_EXTFILE_PREFIX comes to for this dataset. */
static bool read_prefix(const dataset *opened, ssize_t (*get)(hid_t, char *, size_t),
                        path_text *prefix, failure *why)
{
    prefix->text[0] = '\0';
    hid_t access = H5Dget_access_plist(opened->id);
    bool ok = access >= 0 && get(access, prefix->text, sizeof prefix->text) >= 0;
    ok = dataset_check_call(opened, ok, why);
    h5_drop(access);
    return ok;
}

/* Unlike the modification time, this also moves when an older file is put in the place. */
static void record_change_time(const struct stat *status, check_scope scope)
{
#ifdef __APPLE__
    struct timespec time = status->st_ctimespec;
#else
    struct timespec time = status->st_ctim;
#endif
    *scope.newest =
        max_u64(*scope.newest, (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec);
}

static bool check_external_files(const dataset *opened, check_scope scope, failure *why)
{
    path_text prefix;
    if (!read_prefix(opened, H5Pget_efile_prefix, &prefix, why)) {
        return false;
    }
    uint64_t left = H5Dget_storage_size(opened->id);
    for (int i = 0; i < H5Pget_external_count(opened->creation) && left > 0; i++) {
        char name[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t size = 0;
        herr_t outcome =
            H5Pget_external(opened->creation, (unsigned)i, sizeof name - 1, name, &offset, &size);
        if (!dataset_check_call(opened, outcome >= 0, why)) {
            return false;
        }
        path_text path = join(mr_string(name[0] != '/' ? prefix.text : ""), name);
        struct stat status;
        size = min_u64(size, left);
        left -= size;
        if (stat(path.text, &status) != 0 || (uint64_t)status.st_size < (uint64_t)offset + size) {
            return refuse(why, "%s: the dataset %s is stored in %s, which is missing or cut short",
                          opened->path, opened->name, path.text);
        }
        record_change_time(&status, scope);
    }
    return true;
}

static bool exists_in(mr_bytes folder, const char *name, path_text *path)
{
    *path = join(folder, name);
    return access(path->text, F_OK) == 0;
}

static mr_bytes folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return mr_bytes_of(path, slash != NULL ? max_u64((size_t)(slash - path), 1) : 0);
}

/* Looks where HDF5 does, in its order. */
static bool find_source(const dataset *opened, const char *name, path_text *path, failure *why)
{
    const mr_bytes here = mr_string("");
    bool is_self = strcmp(name, ".") == 0;
    if ((is_self || name[0] == '/') && exists_in(here, is_self ? opened->path : name, path)) {
        return true;
    }
    const char *relative = name[0] == '/' ? strrchr(name, '/') + 1 : name;
    for (const char *list = getenv("HDF5_VDS_PREFIX"); list != NULL && *list != '\0';) {
        size_t size = strcspn(list, ":");
        if (size > 0 && exists_in(mr_bytes_of(list, size), relative, path)) {
            return true;
        }
        list += size + (list[size] == ':');
    }
    path_text prefix;
    char real[PATH_MAX];
    return read_prefix(opened, H5Pget_virtual_prefix, &prefix, why) &&
           ((prefix.text[0] != '\0' && exists_in(mr_string(prefix.text), relative, path)) ||
            exists_in(folder_of(opened->path), relative, path) || exists_in(here, relative, path) ||
            (realpath(opened->path, real) != NULL && exists_in(folder_of(real), relative, path)) ||
            refuse(why, "%s is missing", name));
}

/* Whether the source has all of the `count` elements that a mapping takes from it. */
static bool check_extent(const dataset *source, hid_t taken, uint64_t count, failure *why)
{
    const dataset_layout *layout = &source->layout;
    hsize_t low[MOST_DIMENSIONS];
    hsize_t high[MOST_DIMENSIONS];
    bool fits = layout->count == count;
    if (H5Sget_select_type(taken) != H5S_SEL_ALL) {
        fits = H5Sget_simple_extent_ndims(taken) == (int)layout->dimensions &&
               H5Sget_select_bounds(taken, low, high) >= 0;
        for (unsigned i = 0; fits && i < layout->dimensions; i++) {
            fits = high[i] < layout->shape[i];
        }
    }
    return fits || refuse(why, "%s: the dataset %s is not of the size that is mapped", source->path,
                          source->name);
}

/* HDF5 keeps a percent sign in a source's names doubled. */
static void undouble_percents(char *name)
{
    for (char *at = name; (at = strstr(at, "%%")) != NULL; at++) {
        memmove(at, at + 1, strlen(at));
    }
}

static bool check_source(const dataset *opened, size_t mapping, uint64_t count, check_scope scope,
                         failure *why)
{
    char file[PATH_MAX] = "";
    char name[PATH_MAX] = "";
    hid_t taken = H5Pget_virtual_srcspace(opened->creation, mapping);
    bool ok = taken >= 0 &&
              H5Pget_virtual_filename(opened->creation, mapping, file, sizeof file - 1) >= 0 &&
              H5Pget_virtual_dsetname(opened->creation, mapping, name, sizeof name - 1) >= 0;
    undouble_percents(file);
    undouble_percents(name);
    path_text path;
    dataset source = {0};
    check_scope whole = {0,           UINT64_MAX,  scope.size_limit, scope.nesting + 1,
                         scope.input, scope.newest};
    ok = dataset_check_call(opened, ok, why) && find_source(opened, file, &path, why) &&
         dataset_attach(&source, path.text, NULL, name, why) &&
         check_extent(&source, taken, count, why) && check_dataset(&source, whole, why);
    dataset_release(&source);
    h5_drop(taken);
    return ok ||
           fail_within(why, "%s: a source of the virtual dataset %s", opened->path, opened->name);
}

static bool is_unlimited(hid_t space)
{
    hsize_t start[MOST_DIMENSIONS];
    hsize_t stride[MOST_DIMENSIONS];
    hsize_t count[MOST_DIMENSIONS];
    hsize_t block[MOST_DIMENSIONS];
    bool unlimited = false;
    if (H5Sget_select_type(space) == H5S_SEL_HYPERSLABS && H5Sis_regular_hyperslab(space) > 0 &&
        H5Sget_regular_hyperslab(space, start, stride, count, block) >= 0) {
        for (int i = 0; i < H5Sget_simple_extent_ndims(space); i++) {
            unlimited |= count[i] == H5S_UNLIMITED || block[i] == H5S_UNLIMITED;
        }
    }
    return unlimited;
}

static bool check_mapping(const dataset *opened, size_t mapping, check_scope scope, failure *why)
{
    hsize_t low[MOST_DIMENSIONS] = {0};
    hsize_t high[MOST_DIMENSIONS] = {0};
    hid_t filled = H5Pget_virtual_vspace(opened->creation, mapping);
    bool ok = dataset_check_call(opened, filled >= 0, why) &&
              (!is_unlimited(filled) ||
               refuse(why,
                      "%s: the virtual dataset %s has an unlimited mapping, so a missing source "
                      "would go unseen: give its sources as the inputs",
                      opened->path, opened->name));
    hssize_t count = ok ? H5Sget_select_npoints(filled) : 0;
    if (count != 0) {
        ok = dataset_check_call(opened, count > 0 && H5Sget_select_bounds(filled, low, high) >= 0,
                                why) &&
             (high[0] < scope.first || low[0] > scope.last ||
              check_source(opened, mapping, (uint64_t)count, scope, why));
    }
    h5_drop(filled);
    return ok;
}

static bool check_dataset(const dataset *opened, check_scope scope, failure *why)
{
    path_text holder = {""};
    struct stat status;
    if (H5Fget_name(opened->id, holder.text, sizeof holder.text) > 0 &&
        strcmp(holder.text, scope.input) != 0 && stat(holder.text, &status) == 0) {
        record_change_time(&status, scope);
    }
    if (opened->layout.is_filtered) {
        return check_filters(opened, scope.size_limit, why);
    }
    if (!opened->layout.is_virtual) {
        return H5Pget_external_count(opened->creation) == 0 ||
               check_external_files(opened, scope, why);
    }
    if (scope.nesting == MOST_NESTING) {
        return refuse(why, "virtual datasets are nested too deeply, or in a loop");
    }
    size_t mappings = 0;
    bool ok =
        dataset_check_call(opened, H5Pget_virtual_count(opened->creation, &mappings) >= 0, why);
    for (size_t i = 0; ok && i < mappings; i++) {
        ok = check_mapping(opened, i, scope, why);
    }
    return ok;
}

bool dataset_check(const dataset *opened, uint64_t first, uint64_t last, size_t size_limit,
                   uint64_t *newest, failure *why)
{
    check_scope scope = {
        .first = first, .last = last, .size_limit = size_limit, .input = opened->path};
    scope.newest = newest;
    h5_guard guard = h5_enter();
    bool ok = check_dataset(opened, scope, why);
    h5_leave(guard);
    return ok;
}
