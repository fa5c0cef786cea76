/* Where rows come from: a part in any format, or a run that an earlier merge spilled. */
#ifndef RESULT_READ_SOURCE_H
#define RESULT_READ_SOURCE_H

#include "base/quantity.h"
#include "result/manifest.h"
#include "result/read/reader.h"

/* A batch ends at whichever comes first, but holds at least one row. */
enum {
    BATCH_ROWS = 2048,
    BATCH_BYTES = 128 * KIB
};

/* The first member of each kind of source. */
typedef struct row_source row_source;
struct row_source {
    /* Replaces the batch. An empty one is the end, and means that all was found intact. */
    bool (*fill)(row_source *source, failure *why);
    void (*free)(row_source *source);
    size_t count;
    record rows[BATCH_ROWS];
};

static inline void source_free(row_source *source)
{
    if (source != NULL) {
        source->free(source);
    }
}

/* A part to read, and what it must turn out to hold. The path outlives the source. */
typedef struct part_file {
    const char *path;
    result_schema schema;
    storage stored;
    part_summary summary;
} part_file;

const part_file *result_get_part(const result *opened, size_t index);

row_source *table_source_open(const part_file *part, failure *why);
row_source *text_source_open(const part_file *part, failure *why);

/* Before the first fill: leaves out some rows, though not all, and with them the checksum. */
bool table_source_skip(row_source *source, uint64_t rows, failure *why);

/* Compares a text or JSON Lines part with its checksum, which takes no schema. */
bool text_check_bytes(const part_file *part, failure *why);

static inline row_source *source_open(const part_file *part, failure *why)
{
    return part->stored.format == FORMAT_HDF5 ? table_source_open(part, why)
                                              : text_source_open(part, why);
}

static inline bool part_check_sum(const part_file *part, uint64_t found, failure *why)
{
    return found == part->summary.checksum ||
           fail(why, "%s is damaged: its rows do not match their checksum", part->path);
}

/* How the parts for this output are stored. */
storage part_storage(const output_spec *output);

/* Checks that the file is there, at the size it was written with. */
bool part_check_size(const part_file *part, failure *why);

/* Reads all its rows, checking their order too. */
bool part_check_rows(const part_file *part, failure *why);

/* Reads the manifest that an HDF5 file carries. Free it after a failure too. */
bool table_describe(const char *path, manifest *described, failure *why);

/* result_recognise, for a file that begins as HDF5 does. */
bool table_recognise(const char *path);

#endif
