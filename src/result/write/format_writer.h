/* What a format implements to write rows, to one file after another. output_format.c lists them. */
#ifndef RESULT_WRITE_FORMAT_WRITER_H
#define RESULT_WRITE_FORMAT_WRITER_H

#include "result/read/part_reader.h"

/* A writer copies them, and borrows the schema's columns. */
typedef struct writer_settings {
    result_schema schema;
    storage stored;
    output_kind kind;
    part_form form; /* PART_FINAL, unless the format is text */
    size_t memory;  /* for rows that a format holds back; with 0 it takes a few MiB */
} writer_settings;

/* The first member of each format's writer. Once nobody reads standard output any more, its calls
 * are false without a failure. */
typedef struct format_writer format_writer;
struct format_writer {
    /* A NULL path is standard output. */
    bool (*begin)(format_writer *writer, const char *path, failure *why);
    /* A format may leave this NULL, and then gets its records as batches. */
    bool (*add)(format_writer *writer, mr_bytes key, mr_bytes value, failure *why);
    /* Of the columns that writer_columns gives. NULL for a writer of pairs alone. */
    bool (*add_batch)(format_writer *writer, const mr_batch *batch, failure *why);
    /* Closes the file without syncing it, and fills in the summary. `origin` may be NULL. */
    bool (*end)(format_writer *writer, const provenance *origin, part_summary *summary,
                failure *why);
    /* Removes an unfinished file, if there is one. So does `free`. */
    void (*abandon)(format_writer *writer);
    void (*free)(format_writer *writer);
};

/* For any format but HDF5. It always has `add`. */
format_writer *format_writer_new(const writer_settings *settings, failure *why);

static inline void format_writer_free(format_writer *writer)
{
    if (writer != NULL) {
        writer->free(writer);
    }
}

/* As schema_columns, but a pair's are named `key` and `value`. */
mr_schema writer_columns(const result_schema *schema, mr_field pair[2]);

/* Writes these parts to `path`, or prints it. A reader that leaves early is no failure. */
bool format_write_all(const part_merge_request *parts, const writer_settings *settings,
                      const char *path, const provenance *origin, failure *why);

#endif
