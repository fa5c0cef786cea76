/* HDF5 files, opened through our own driver, and the rules for calling HDF5. */
#ifndef HDF5_FILE_H
#define HDF5_FILE_H

#include <hdf5.h>

#include "hdf5/new_file.h"

/* Chunks are stored, and checksums taken, as the bytes lie in memory. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "results are little-endian");

typedef struct h5_guard {
    H5E_auto2_t report;
    void *context;
    bool silenced;
} h5_guard;

/* Comes before a file is opened, and fails if HDF5 would run out of memory. */
bool h5_prepare(failure *why);

/* Every HDF5 call stands between these two, which do not nest. They keep other threads out, and
 * silence HDF5's error stack for just that long. */
h5_guard h5_enter(void);
void h5_leave(h5_guard guard);

typedef struct h5_file {
    hid_t id;
    hid_t driver;
    char *path;
    int fd;
    bool writing;
    bool is_ragged; /* it holds strings or compressed chunks, whose sizes vary */
    new_file written;
    uint64_t size;
    uint64_t allocated;
    failure trouble; /* the first failure of a read or write */
} h5_file;

/* These four enter by themselves. h5_finish and h5_close free the file, whose objects must be
 * closed. h5_close accepts NULL, and removes a file that was being written. */
h5_file *h5_create(const char *path, disk_trail *trail, failure *why);
h5_file *h5_open(const char *path, failure *why);
bool h5_finish(h5_file *file, uint64_t *size, failure *why);
void h5_close(h5_file *file);

/* Whether the calls `succeeded` and the disk did too; if not, says why. Call it before leaving. */
bool h5_check(const h5_file *file, bool succeeded, failure *why);

/* Puts HDF5's reason for its latest failure, if any, in the message of `detail`: " (REASON)". */
void h5_explain(failure *detail);

/* Closes an identifier of any kind, if it is one. */
void h5_drop(hid_t id);

/* Sets aside space in a file being written, which HDF5 then leaves alone. Returns its address. */
uint64_t h5_reserve(h5_file *file, uint64_t size);

/* Registers the driver, and makes `access` use it for this file. */
bool h5_driver_attach(h5_file *file, hid_t access);

/* Likewise for reading other programs' files. Unregister `driver` once the file is closed. */
bool h5_input_driver_attach(hid_t access, hid_t *driver);

bool h5_lzf_register(void);

#endif
