/* Our HDF5 virtual file driver. Once a write has failed, HDF5 can neither close the file nor shut
 * down safely, so this driver never tells it: the failure is kept for h5_check, and later writes
 * are dropped. It also takes no locks. */
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "hdf5/internal.h"

typedef struct driver_settings {
    h5_file *file;
} driver_settings;

typedef struct driver_handle {
    H5FD_t base;
    h5_file *file;
} driver_handle;

static h5_file *file_of(const H5FD_t *handle)
{
    return ((const driver_handle *)handle)->file;
}

static H5FD_t *open_handle(const char *name, unsigned flags, hid_t access, haddr_t most)
{
    (void)name;
    (void)flags;
    (void)most;
    const driver_settings *settings = H5Pget_driver_info(access);
    driver_handle *handle = settings != NULL ? calloc(1, sizeof *handle) : NULL;
    if (handle != NULL) {
        handle->file = settings->file;
    }
    return (H5FD_t *)handle;
}

static herr_t close_handle(H5FD_t *handle)
{
    free(handle);
    return 0;
}

static herr_t query_features(const H5FD_t *handle, unsigned long *features)
{
    (void)handle;
    *features = H5FD_FEAT_AGGREGATE_METADATA | H5FD_FEAT_ACCUMULATE_METADATA;
    return 0;
}

static haddr_t get_allocated(const H5FD_t *handle, H5FD_mem_t kind)
{
    (void)kind;
    return file_of(handle)->allocated;
}

static herr_t set_allocated(H5FD_t *handle, H5FD_mem_t kind, haddr_t end)
{
    (void)kind;
    file_of(handle)->allocated = end;
    return 0;
}

uint64_t h5_size(const h5_file *file)
{
    return file->writing ? file->written.size : file->size;
}

static haddr_t get_size(const H5FD_t *handle, H5FD_mem_t kind)
{
    (void)kind;
    return h5_size(file_of(handle));
}

static herr_t read_bytes(H5FD_t *handle, H5FD_mem_t kind, hid_t transfer, haddr_t offset,
                         size_t size, void *data)
{
    (void)kind;
    (void)transfer;
    h5_file *file = file_of(handle);
    size_t present = offset < h5_size(file) ? min_u64(size, h5_size(file) - offset) : 0;
    memset((char *)data + present, 0, size - present);
    return file_read_at(file->fd, data, present, offset, file->path, &file->io_failure) ? 0 : -1;
}

static void list_run(buffer *runs, h5_run next)
{
    h5_run *last = runs->size > 0 ? (h5_run *)(void *)(runs->data + runs->size) - 1 : NULL;
    if (last != NULL && last->address + last->size == next.address) {
        last->size += next.size;
    } else {
        buffer_append(runs, &next, sizeof next);
    }
}

static herr_t write_bytes(H5FD_t *handle, H5FD_mem_t kind, hid_t transfer, haddr_t offset,
                          size_t size, const void *data)
{
    (void)transfer;
    h5_file *file = file_of(handle);
    if (file->unwritten != NULL && kind == H5FD_MEM_DRAW) {
        list_run(file->unwritten, (h5_run){offset, size});
    } else if (file->writing && !failure_is_set(&file->io_failure)) {
        new_file_write_at(&file->written, data, size, offset, &file->io_failure);
    }
    return 0;
}

static herr_t fit_size(H5FD_t *handle, hid_t transfer, hbool_t closing)
{
    (void)transfer;
    (void)closing;
    h5_file *file = file_of(handle);
    if (file->writing && !failure_is_set(&file->io_failure) &&
        file->written.size != file->allocated) {
        if (ftruncate(file->fd, (off_t)file->allocated) != 0) {
            fail_errno(&file->io_failure, "cannot write %s", file->path);
        }
        file->written.size = file->allocated;
    }
    return 0;
}

bool h5_driver_attach(h5_file *file, hid_t access)
{
    static const H5FD_class_t driver = {
#ifdef H5FD_CLASS_VERSION
        .version = H5FD_CLASS_VERSION,
        .value = 509, /* from the range for unregistered drivers; files do not record it */
#endif
        .name = "millrace",
        .maxaddr = INT64_MAX,
        .fc_degree = H5F_CLOSE_STRONG,
        .fapl_size = sizeof(driver_settings),
        .open = open_handle,
        .close = close_handle,
        .query = query_features,
        .get_eoa = get_allocated,
        .set_eoa = set_allocated,
        .get_eof = get_size,
        .read = read_bytes,
        .write = write_bytes,
        .truncate = fit_size,
        .fl_map = H5FD_FLMAP_DICHOTOMY,
    };
    driver_settings settings = {file};
    file->driver = H5FDregister(&driver);
    return file->driver >= 0 && H5Pset_driver(access, file->driver, &settings) >= 0;
}

uint64_t h5_reserve(h5_file *file, uint64_t size)
{
    file->allocated += size;
    return file->allocated - size;
}
