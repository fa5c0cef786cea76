/* One column of a table, from a dataset or a field of one. Its rows lie along the first axis. */
#ifndef INPUT_ARRAY_DATASET_COLUMN_H
#define INPUT_ARRAY_DATASET_COLUMN_H

#include "input/array/array_source.h"
#include "input/parser/table_format.h"
#include "record/cf_time.h"

typedef struct dataset_column {
    mr_field field; /* of type MR_NONE if it cannot be read */
    const array_source *source;
    const dataset_field *stored;
    const char *units; /* or NULL; for numbers that are times in no real calendar too */
    cf_units time;
    uint64_t elements; /* of the dataset in each row */
} dataset_column;

dataset_column column_of(const array_source *source, const dataset_field *stored,
                         const table_options *options);

/* Starts zeroed. */
typedef struct column_memory {
    buffer gathered;
    buffer decoded;
    buffer missing;
} column_memory;

/* Appends the rows of `box`, whose stored elements are these. */
bool column_append(const dataset_column *column, const array_box *box, const char *elements,
                   column_memory *memory, mr_builder *builder, size_t number, failure *why);

#endif
