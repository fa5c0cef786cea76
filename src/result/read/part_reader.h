/* Reading and checking the parts of a result, in any format. */
#ifndef RESULT_READ_PART_READER_H
#define RESULT_READ_PART_READER_H

#include "base/quantity.h"
#include "record/batch_source.h"
#include "result/manifest.h"
#include "sort/merge.h"

/* A batch ends at whichever comes first, but holds at least one row. */
enum {
    BATCH_ROWS = 2048,
    BATCH_BYTES = 128 * KIB
};

/* A part to read, and what it must turn out to hold. The path outlives the source. */
typedef struct part_file {
    const char *path;
    result_schema schema;
    storage stored;
    part_summary summary;
    /* Rows to leave out at the ends of an HDF5 part, whose checksum is then not checked. */
    uint64_t rows_before;
    uint64_t rows_after;
} part_file;

record_source *part_open(const part_file *part, failure *why);

/* Which rows and columns of a part to read. Only a reading from the first row checks checksums. */
typedef struct part_selection {
    uint64_t first_row;    /* less than the number of rows; only HDF5 can start after 0 */
    const size_t *columns; /* distinct indexes in schema_columns, or NULL for all */
    size_t count;
} part_selection;

typedef struct part_merge_request {
    const part_file *parts; /* they outlive the merge */
    size_t part_count;
    result_schema schema; /* parts are merged if it is sorted, and read in turn if not */
    size_t memory;
    const char *spill_folder;
    const interrupt *stop; /* or NULL */
} part_merge_request;

merge *part_merge(const part_merge_request *request, failure *why);

/* The same rows, with the columns of schema_columns. */
batch_source *part_merge_batches(const part_merge_request *request, failure *why);

/* Checks that the file is there, at the size it was written with. */
bool part_check_size(const part_file *part, failure *why);

/* Reads all its rows, checking their order too. */
bool part_check_rows(const part_file *part, failure *why);

/* Reads a part back and compares it with its summary: for parts that an earlier run left. */
bool part_verify(const char *path, const output_spec *output, const part_summary *summary,
                 failure *why);

static inline bool part_check_sum(const part_file *part, uint64_t found, failure *why)
{
    return found == part->summary.checksum ||
           fail(why, "%s is damaged: its rows do not match their checksum", part->path);
}

/* The formats: hdf5_reader.c, text_reader.c and table_text_reader.c. */
record_source *hdf5_reader_open(const part_file *part, uint64_t first_row, failure *why);
batch_source *hdf5_batches_open(const part_file *part, const part_selection *wanted, failure *why);
record_source *text_reader_open(const part_file *part, failure *why);
batch_source *parquet_part_open(const part_file *part, failure *why);
batch_source *table_text_reader_open(const part_file *part, failure *why);

/* Reads the manifest that an HDF5 file carries. Free it after a failure too. */
bool hdf5_read_manifest(const char *path, manifest *described, failure *why);

/* result_recognise, for a file that begins as HDF5 does. */
bool hdf5_recognise(const char *path);

/* Compares a part that is not HDF5 with its checksum, which takes no schema. */
bool part_check_bytes(const part_file *part, failure *why);

#endif
