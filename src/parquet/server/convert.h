/* Parquet's values as those of Millrace's columns. */
#ifndef PARQUET_SERVER_CONVERT_H
#define PARQUET_SERVER_CONVERT_H

#include "parquet/server/library.h"

enum {
    CONVERT_ROOM = 96 /* for the digits of the longest decimal */
};

/* The column's own type. False if it has none that Millrace can hold. */
bool convert_own_field(const stored_column *column, mr_field *field);

/* Refuses unless the column can be read as the field. */
bool convert_check(const stored_column *column, const mr_field *field, failure *why);

/* Converts values from `first` on to a type of a fixed width. Returns how many it did; if not all,
 * `problem` says what is wrong with the next. */
size_t convert_fixed(const stored_column *column, mr_type type, const void *values, size_t first,
                     size_t count, void *out, const char **problem);

/* One value as text or bytes, which may lie in `room`. */
mr_bytes convert_variable(const stored_column *column, const void *values, size_t at,
                          char room[CONVERT_ROOM]);

#endif
