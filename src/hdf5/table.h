/* What the writer and the reader of rows in HDF5 agree on. */
#ifndef HDF5_TABLE_H
#define HDF5_TABLE_H

#include <jansson.h>

#include "base/buffer.h"
#include "base/hash.h"
#include "hdf5/file.h"

typedef struct field_names {
    const char *whole;
    const char *data;
    const char *offsets;
} field_names;

#define KEY_NAMES ((field_names){"keys", "keys/data", "keys/offsets"})
#define VALUE_NAMES ((field_names){"values", "values/data", "values/offsets"})
#define MARKS_NAME "has_value"

/* A table's checksum is that of the checksums of these streams, which are the datasets of the
 * packed layout. A stream that the table lacks is empty. */
enum {
    SUM_KEY_DATA,
    SUM_KEY_OFFSETS,
    SUM_VALUE_DATA,
    SUM_VALUE_OFFSETS,
    SUM_MARKS,
    SUM_COUNT
};

/* Starts zeroed. */
typedef struct table_sums {
    checksum *of[SUM_COUNT];
} table_sums;

bool table_sums_reset(table_sums *sums, failure *why);
uint64_t table_sums_value(const table_sums *sums);
void table_sums_free(table_sums *sums);

/* Stores the manifest as an attribute and, `for_people`, its main members as one each. */
bool table_write_attributes(h5_file *file, const json_t *described, bool for_people, failure *why);

/* Refuses a file that has no manifest, or is of a newer format. */
bool table_read_manifest(h5_file *file, buffer *text, failure *why);
bool table_has_manifest(h5_file *file);

#endif
