/* What the writer and the reader of rows in HDF5 agree on. */
#ifndef RESULT_HDF5_LAYOUT_H
#define RESULT_HDF5_LAYOUT_H

#include "base/hash.h"
#include "record/schema.h"

/* The attribute of a table with the checksum of each column, in hexadecimal. */
#define CHECKSUMS_NAME "checksums"

enum {
    CHECKSUM_DIGITS = 16,
    FIELD_SUMS = 3 /* of a column's data, offsets and marks */
};

/* The datasets of one column, and their checksums, which are taken as the packed layout stores
 * them. A dataset that the file lacks is empty. */
typedef struct field_layout {
    mr_field field;
    char *name; /* of the dataset or, for packed text, of the group */
    char *data; /* these two are in that group */
    char *offsets;
    char *marks;      /* a byte for each row, which tells whether it is null */
    bool is_of_table; /* tables mark a null with 1, and pairs with 0 */
    checksum *data_sum;
    checksum *offsets_sum;
    checksum *marks_sum;
} field_layout;

/* Pairs have two fields, even if the second's type is MR_NONE. */
static inline size_t layout_field_count(const result_schema *schema)
{
    return schema_is_table(schema) ? schema->table.count : 2;
}

/* How many datasets a file may have, not counting marks. */
size_t layout_dataset_count(const result_schema *schema);

/* A column's name in HDF5, for free. */
char *layout_dataset_name(const char *column, failure *why);

/* `layout` starts zeroed. Free it after a failure too. */
bool layout_init(field_layout *layout, const result_schema *schema, size_t index, failure *why);
void layout_free(field_layout *layout);

void layout_reset_sums(field_layout *layout);

/* The checksum of a table's column. That of the table is hash_bytes of those of its columns. */
uint64_t layout_column_sum(const field_layout *layout);
uint64_t layout_pair_sum(const field_layout *keys, const field_layout *values);

/* The same from the FIELD_SUMS values of one column, or of two. */
void layout_get_sums(const field_layout *layout, uint64_t *sums);
uint64_t column_sum_of(const uint64_t *sums);
uint64_t pair_sum_of(const uint64_t *sums);

#endif
