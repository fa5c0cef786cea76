/* The inside of an HDF5 file, and the rules for calling HDF5. For this folder alone. */
#ifndef HDF5_INTERNAL_H
#define HDF5_INTERNAL_H

#include <hdf5.h>

#include "hdf5/column.h"
#include "hdf5/file.h"

_Static_assert(sizeof(h5_id) == sizeof(hid_t), "identifiers have 64 bits since HDF5 1.10");

typedef struct h5_guard {
    H5E_auto2_t report;
    void *context;
    bool silenced;
} h5_guard;

/* Every HDF5 call stands between these two, which do not nest. They keep other threads out, and
 * silence HDF5's error stack for just that long. */
h5_guard h5_enter(void);
void h5_leave(h5_guard guard);

struct h5_file {
    hid_t id;
    hid_t driver;
    char *path;
    int fd;
    bool writing;
    bool has_uneven_chunks; /* it holds strings or compressed chunks, whose sizes vary */
    bool keeps_order;       /* of its datasets */
    size_t datasets;        /* see h5_expect_datasets */
    new_file written;
    uint64_t size;
    uint64_t allocated;
    buffer *unwritten;  /* if set, raw data is not written, and its h5_runs are listed here */
    failure io_failure; /* the first failure of a read or write */
};

/* Makes HDF5 allocate a dataset when it is created, and fill it. See `unwritten`. */
static inline bool h5_allocate_early(hid_t creation)
{
    return H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY) >= 0 &&
           H5Pset_fill_time(creation, H5D_FILL_TIME_ALLOC) >= 0;
}

/* Whether the calls `succeeded` and the disk did too; if not, says why. Call it before leaving. */
bool h5_check(const h5_file *file, bool succeeded, failure *why);

/* Puts HDF5's reason for its latest failure, if any, in the message of `detail`: " (REASON)". */
void h5_explain(failure *detail);

/* Closes an identifier of any kind, if it is one. */
void h5_drop(hid_t id);

/* Registers the driver, and makes `access` use it for this file. */
bool h5_driver_attach(h5_file *file, hid_t access);

/* Likewise for reading other programs' files. Unregister `driver` once the file is closed. */
bool h5_input_driver_attach(hid_t access, hid_t *driver);

bool h5_lzf_register(void);

/* A new identifier for the HDF5 type of a cell. Call it after h5_enter. */
hid_t column_cell_type(cell_kind kind);

/* The size of that type, which is less than the cell's if the dataset has two dimensions. */
size_t column_element_size(column_shape shape);
int column_rank(column_shape shape);

/* What each dataset of a file being written may keep in memory, in bytes. */
size_t column_buffer_size(const h5_file *file);

/* HDF5 takes many KiB for an open dataset, so a file of very many has them closed between uses. */
static inline bool h5_closes_datasets(const h5_file *file)
{
    return file->datasets > 512;
}

#endif
