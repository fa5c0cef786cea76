/* Writing rows as HDF5, to one file after another. */
#ifndef RESULT_WRITE_HDF5_WRITER_H
#define RESULT_WRITE_HDF5_WRITER_H

#include "hdf5/file.h"
#include "result/read/part_reader.h"

typedef struct hdf5_settings {
    result_schema schema;
    storage stored;
    bool is_result; /* the file is a result, or part of one, and no intermediate */
    bool check_nul; /* tell in the summary whether the packed rows would fit the strings layout */
} hdf5_settings;

typedef struct hdf5_writer hdf5_writer;

hdf5_writer *hdf5_writer_new(const hdf5_settings *settings, failure *why);
void hdf5_writer_free(hdf5_writer *writer);

/* The strings layout must be given no NUL. */
bool hdf5_writer_begin(hdf5_writer *writer, const char *path, failure *why);

/* The first is for pairs, and the second for tables. */
bool hdf5_writer_add(hdf5_writer *writer, mr_bytes key, mr_bytes value, failure *why);
bool hdf5_writer_add_batch(hdf5_writer *writer, const mr_batch *batch, failure *why);

/* Reads `unordered` from the summary, and fills in the rest. */
bool hdf5_writer_end(hdf5_writer *writer, const provenance *origin, part_summary *summary,
                     failure *why);

/* Removes an unfinished file, if there is one. */
void hdf5_writer_abandon(hdf5_writer *writer);

/* Writes the rows of these parts as one file, and its summary as hdf5_writer_end does. */
bool hdf5_write_all(const part_merge_request *parts, const hdf5_settings *settings,
                    const char *path, const provenance *origin, part_summary *summary,
                    failure *why);

/* Writes the checksums, from FIELD_SUMS for each field, and the manifest. Sets the summary's. */
bool hdf5_describe(const h5_file *file, const hdf5_settings *settings, const uint64_t *sums,
                   const provenance *origin, part_summary *summary, failure *why);

/* A result repeats the manifest's main members as attributes, for people to read. */
bool hdf5_write_manifest(const h5_file *file, const json_t *described, bool is_result,
                         failure *why);

#endif
