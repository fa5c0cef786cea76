/* Datasets of equal length as the columns of a table. */
#ifndef INPUT_ARRAY_DATASET_TABLE_H
#define INPUT_ARRAY_DATASET_TABLE_H

#include "input/input_file.h"
#include "input/parser/table_format.h"

extern const table_format DATASET_TABLE_FORMAT;

/* Refuses two files of a table whose findings give a column different units. */
bool dataset_table_compare(const input_file *files, size_t count, failure *why);

#endif
