/* Scalar attributes, of a file's root group unless an object is named. */
#ifndef HDF5_ATTRIBUTE_H
#define HDF5_ATTRIBUTE_H

#include "base/buffer.h"
#include "hdf5/file.h"

bool attribute_write_int(const h5_file *file, const char *name, int64_t number, failure *why);

/* A string of fixed length lies under HDF5's own checksums, so only that kind is safe to read. */
bool attribute_write_text(const h5_file *file, const char *name, const char *text,
                          bool fixed_length, failure *why);

bool attribute_write_on(const h5_file *file, const char *object, const char *name, const char *text,
                        failure *why);

bool attribute_find(const h5_file *file, const char *name, bool *found, failure *why);
bool attribute_read_int(const h5_file *file, const char *name, int64_t *number, failure *why);

/* Appends a string of fixed length. */
bool attribute_read_text(const h5_file *file, const char *name, buffer *text, failure *why);

#endif
