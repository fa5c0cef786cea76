/* A result that is one text or Parquet file. It has no manifest, so it is read as a job would. */
#ifndef PYTHON_TABLE_FILE_H
#define PYTHON_TABLE_FILE_H

#include "record/batch_source.h"

/* result.py has the same numbers. */
typedef enum table_file_kind {
    NO_TABLE_FILE,
    TABLE_FILE_WITH_HEADER,
    TABLE_FILE_OF_PAIRS /* tabs, no header and no quotes */
} table_file_kind;

typedef struct table_file table_file;

/* Scans a text file for its types. */
table_file *table_file_open(const char *path, table_file_kind kind, failure *why);
void table_file_close(table_file *file);

const mr_schema *table_file_columns(const table_file *file);

/* Borrows the file. */
batch_source *table_file_read(const table_file *file, failure *why);

#endif
