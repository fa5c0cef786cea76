/* Writing rows as HDF5, to one file after another. */
#ifndef RESULT_WRITE_TABLE_WRITER_H
#define RESULT_WRITE_TABLE_WRITER_H

#include "result/manifest.h"
#include "result/read/reader.h"

typedef struct table_settings {
    result_schema schema;
    storage stored;
    bool lasting;  /* the file is a result, or part of one, and no intermediate */
    bool seek_nul; /* tell in the summary whether the packed rows would fit the strings layout */
} table_settings;

typedef struct table_writer table_writer;

table_writer *table_writer_new(const table_settings *settings, failure *why);
void table_writer_free(table_writer *writer);

/* The strings layout must be given no NUL. */
bool table_writer_begin(table_writer *writer, const char *path, failure *why);
bool table_writer_add(table_writer *writer, mr_bytes key, mr_bytes value, failure *why);

/* Reads `unordered` from the summary, and fills in the rest. */
bool table_writer_end(table_writer *writer, const provenance *origin, part_summary *summary,
                      failure *why);

/* Removes an unfinished file, if there is one. */
void table_writer_abandon(table_writer *writer);

/* Writes all of a stream as one file, and its summary as table_writer_end does. */
bool table_write_all(row_stream *rows, const table_settings *settings, const char *path,
                     const provenance *origin, part_summary *summary, failure *why);

#endif
