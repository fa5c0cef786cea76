/* HDF5 files, opened through our own driver. Any thread may call these. */
#ifndef HDF5_FILE_H
#define HDF5_FILE_H

#include "base/new_file.h"

/* Chunks are stored, and checksums taken, as the bytes lie in memory. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "results are little-endian");

/* For a program that owns its process, before any other call. */
void h5_skip_exit_cleanup(void);

/* Comes before a file is opened, and fails if HDF5 would run out of memory. */
bool h5_prepare(failure *why);

/* Whether the file begins as HDF5 does. */
bool h5_has_signature(const char *path, failure *why);

typedef struct h5_file h5_file;

/* h5_finish and h5_close free the file, whose objects must be
 * closed. h5_close accepts NULL, and removes a file that was being written. */
h5_file *h5_create(const char *path, writeback *recent, failure *why);
h5_file *h5_open(const char *path, failure *why);
h5_file *h5_reopen(const char *path, failure *why); /* to add to one that h5_finish closed */
bool h5_finish(h5_file *file, uint64_t *size, failure *why);
void h5_close(h5_file *file);

/* Before any column is begun or opened: how many will share the memory for the file. */
void h5_expect_datasets(h5_file *file, size_t count);

/* A file that lists the objects of its root group in the order of their making, and not by name.
 * h5_list_last makes one of them the last. */
h5_file *h5_create_ordered(const char *path, writeback *recent, failure *why);
bool h5_list_last(const h5_file *file, const char *name, failure *why);

/* Sets aside space in a file being written, which HDF5 then leaves alone. Returns its address. */
uint64_t h5_reserve(h5_file *file, uint64_t size);

uint64_t h5_size(const h5_file *file);
bool h5_make_group(const h5_file *file, const char *name, failure *why);

#endif
