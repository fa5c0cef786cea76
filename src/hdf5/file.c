#include "hdf5/file.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/file_alias.h"
#include "base/quantity.h"
#include "base/string_list.h"
#include "hdf5/internal.h"
#include "hdf5/memory_reserve.h"

/* HDF5 is one library for the whole process, and is often built without thread safety. */
static pthread_mutex_t hdf5_mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock_library(void)
{
    pthread_mutex_lock(&hdf5_mutex);
}

static void unlock_library(void)
{
    pthread_mutex_unlock(&hdf5_mutex);
}

/* An isolated attempt must not inherit the library in the middle of another thread's call. */
__attribute__((constructor)) static void lock_across_forks(void)
{
    if (pthread_atfork(lock_library, unlock_library, unlock_library) != 0) {
        abort(); /* no memory, before main */
    }
}

void h5_skip_exit_cleanup(void)
{
    H5dont_atexit();
}

bool h5_has_signature(const char *path, failure *why)
{
    char start[8];
    return mr_equal(file_peek(path, start, sizeof start, why), mr_string("\x89HDF\r\n\x1a\n"));
}

bool h5_prepare(failure *why)
{
    lock_library();
    bool ok = h5_memory_reserve_ensure(why);
    unlock_library();
    return ok;
}

h5_guard h5_enter(void)
{
    lock_library();
    h5_memory_reserve_release();
    h5_guard guard = {0};
    guard.silenced = H5Eget_auto2(H5E_DEFAULT, &guard.report, &guard.context) >= 0 &&
                     H5Eset_auto2(H5E_DEFAULT, NULL, NULL) >= 0;
    return guard;
}

void h5_leave(h5_guard guard)
{
    if (guard.silenced) {
        H5Eset_auto2(H5E_DEFAULT, guard.report, guard.context);
    }
    h5_memory_reserve_hold();
    unlock_library();
}

void h5_drop(hid_t id)
{
    if (id > 0) {
        H5Idec_ref(id);
    }
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *context)
{
    if (depth == 0 && error->desc != NULL) {
        fail(context, " (%s)", error->desc);
    }
    return 0;
}

void h5_explain(failure *detail)
{
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, detail);
}

bool h5_check(const h5_file *file, bool succeeded, failure *why)
{
    if (failure_is_set(&file->io_failure)) {
        return fail_as(why, &file->io_failure);
    }
    if (succeeded || !h5_had_memory(why)) {
        return succeeded;
    }
    failure detail = {0};
    h5_explain(&detail);
    return file->writing ? fail(why, "HDF5 cannot write %s%s", file->path, detail.message)
                         : fail(why, "%s is damaged%s", file->path, detail.message);
}

/* The default cache may grow to 32 MiB a file, and we visit each chunk's entry just once. */
static bool limit_metadata_cache(hid_t access)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    if (H5Pget_mdc_config(access, &cache) < 0) {
        return false;
    }
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache.max_size = 128 * KIB;
    return H5Pset_mdc_config(access, &cache) >= 0;
}

/* The format of HDF5 1.10 is the first with checksums on all the metadata that we read. */
static hid_t create_with(const h5_file *file, hid_t access)
{
    enum {
        COMPACT_ATTRIBUTES = 16
    };
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    bool ok =
        creation >= 0 && H5Pset_obj_track_times(creation, false) >= 0 &&
        H5Pset_attr_phase_change(creation, COMPACT_ATTRIBUTES, COMPACT_ATTRIBUTES) >= 0 &&
        (!file->keeps_order ||
         H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED) >= 0);
    hid_t id = ok ? H5Fcreate(file->path, H5F_ACC_TRUNC, creation, access) : -1;
    h5_drop(creation);
    return id;
}

static bool start(h5_file *file, failure *why)
{
    if (!h5_prepare(why)) {
        return false;
    }
    h5_guard guard = h5_enter();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    if (access >= 0 && h5_driver_attach(file, access) && limit_metadata_cache(access) &&
        (!file->writing || H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110) >= 0)) {
        file->id = file->writing && file->written.size == 0
                       ? create_with(file, access)
                       : H5Fopen(file_location(file->path),
                                 file->writing ? H5F_ACC_RDWR : H5F_ACC_RDONLY, access);
    }
    bool ok = h5_check(file, file->id > 0, why);
    h5_drop(access);
    h5_leave(guard);
    return ok;
}

static bool stop(h5_file *file, failure *why)
{
    h5_guard guard = h5_enter();
    bool ok = h5_check(file, file->id <= 0 || H5Fclose(file->id) >= 0, why);
    if (file->driver > 0) {
        H5FDunregister(file->driver);
    }
    file->id = file->driver = 0;
    h5_leave(guard);
    return ok;
}

static h5_file *file_new(const char *path, failure *why)
{
    h5_file *file = array_new(1, sizeof *file, why);
    if (file == NULL) {
        return NULL;
    }
    file->fd = -1;
    file->path = string_copy(path, why);
    if (file->path == NULL) {
        free(file);
        return NULL;
    }
    return file;
}

static h5_file *create(const char *path, writeback *recent, bool keeps_order, failure *why)
{
    h5_file *file = file_new(path, why);
    if (file != NULL && new_file_create(&file->written, path, recent, why)) {
        file->writing = true;
        file->keeps_order = keeps_order;
        file->fd = file->written.fd;
        if (start(file, why)) {
            return file;
        }
    }
    h5_close(file);
    return NULL;
}

h5_file *h5_create(const char *path, writeback *recent, failure *why)
{
    return create(path, recent, false, why);
}

h5_file *h5_create_ordered(const char *path, writeback *recent, failure *why)
{
    return create(path, recent, true, why);
}

h5_file *h5_reopen(const char *path, failure *why)
{
    h5_file *file = file_new(path, why);
    if (file != NULL && new_file_reopen(&file->written, path, why)) {
        file->writing = true;
        file->fd = file->written.fd;
        if (start(file, why)) {
            return file;
        }
    }
    h5_close(file);
    return NULL;
}

h5_file *h5_open(const char *path, failure *why)
{
    h5_file *file = file_new(path, why);
    if (file == NULL) {
        return NULL;
    }
    file->fd = open(file_location(path), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) != 0) {
        fail_errno(why, "cannot read %s", path);
    } else {
        file->size = (uint64_t)status.st_size;
        if (start(file, why)) {
            return file;
        }
    }
    h5_close(file);
    return NULL;
}

bool h5_finish(h5_file *file, uint64_t *size, failure *why)
{
    bool ok = stop(file, why) && new_file_finish(&file->written, why);
    *size = file->written.size;
    h5_close(file);
    return ok;
}

void h5_close(h5_file *file)
{
    if (file == NULL) {
        return;
    }
    if (file->id > 0 || file->driver > 0) {
        failure ignored = {0};
        stop(file, &ignored);
    }
    if (file->writing) {
        new_file_abandon(&file->written);
    } else if (file->fd >= 0) {
        close(file->fd);
    }
    free(file->path);
    free(file);
}

void h5_expect_datasets(h5_file *file, size_t count)
{
    file->datasets = count;
}

/* A link that is moved counts as new. It cannot move onto itself, so it goes there and back. */
bool h5_list_last(const h5_file *file, const char *name, failure *why)
{
    static const char UNUSED_NAME[] = "%2E%2E%2E";
    h5_guard guard = h5_enter();
    hid_t creation = H5Pcreate(H5P_LINK_CREATE);
    bool ok = creation >= 0 && H5Pset_char_encoding(creation, H5T_CSET_UTF8) >= 0 &&
              H5Lmove(file->id, name, file->id, UNUSED_NAME, creation, H5P_DEFAULT) >= 0 &&
              H5Lmove(file->id, UNUSED_NAME, file->id, name, creation, H5P_DEFAULT) >= 0;
    ok = h5_check(file, ok, why);
    h5_drop(creation);
    h5_leave(guard);
    return ok;
}

bool h5_make_group(const h5_file *file, const char *name, failure *why)
{
    h5_guard guard = h5_enter();
    hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    hid_t group = creation >= 0 && H5Pset_obj_track_times(creation, false) >= 0
                      ? H5Gcreate2(file->id, name, H5P_DEFAULT, creation, H5P_DEFAULT)
                      : -1;
    bool ok = h5_check(file, group >= 0 && H5Gclose(group) >= 0, why);
    h5_drop(creation);
    h5_leave(guard);
    return ok;
}
