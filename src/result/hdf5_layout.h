/* What the writer and the reader of rows in HDF5 agree on. */
#ifndef RESULT_HDF5_LAYOUT_H
#define RESULT_HDF5_LAYOUT_H

#include "base/hash.h"

typedef struct field_names {
    const char *whole;
    const char *data;
    const char *offsets;
} field_names;

#define KEY_NAMES ((field_names){"keys", "keys/data", "keys/offsets"})
#define VALUE_NAMES ((field_names){"values", "values/data", "values/offsets"})
#define MARKS_NAME "has_value"

/* A file's checksum is that of the checksums of these streams, which are the datasets of the
 * packed layout. A stream that the file lacks is empty. */
enum {
    SUM_KEY_DATA,
    SUM_KEY_OFFSETS,
    SUM_VALUE_DATA,
    SUM_VALUE_OFFSETS,
    SUM_MARKS,
    SUM_COUNT
};

/* Starts zeroed. */
typedef struct hdf5_sums {
    checksum *of[SUM_COUNT];
} hdf5_sums;

bool hdf5_sums_reset(hdf5_sums *sums, failure *why);
uint64_t hdf5_sums_value(const hdf5_sums *sums);
void hdf5_sums_free(hdf5_sums *sums);

#endif
