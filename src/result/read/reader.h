/* Reading a result, one file or a folder of parts. */
#ifndef RESULT_READ_READER_H
#define RESULT_READ_READER_H

#include "record/batch_source.h"
#include "result/row_text.h"
#include "sort/merge.h"

/* For a program that owns its process, before any other call; never for a host's. HDF5 then does
 * not tidy up at exit, where it would complain of what it lost while reading a damaged file. */
void result_skip_exit_cleanup(void);

/* Whether `path` claims to be a result: a folder with our manifest, or HDF5 with our attributes.
 * So does HDF5 that cannot be opened, for result_open to say what is wrong with it. */
bool result_recognise(const char *path);

typedef struct result result;

/* Refuses what is no result, or of a newer format. Fails on a missing or truncated part. */
result *result_open(const char *path, failure *why);
void result_close(result *opened);

result_schema result_get_schema(const result *opened);
const provenance *result_get_provenance(const result *opened);
uint64_t result_row_count(const result *opened);

/* Some results hold documents: the key is a name, and the value a JSON object. Gives the member
 * with the text, or NULL. The stored format marks such a result only by the job that wrote it. */
static inline const char *result_document_field(const result *opened)
{
    const char *job = result_get_provenance(opened)->job;
    return job != NULL && strcmp(job, "crawl") == 0 ? "text" : NULL;
}

/* The manifest, borrowed; a single file carries its own. */
const json_t *result_get_manifest(const result *opened);
size_t result_part_count(const result *opened);
const struct part_file *result_get_part(const result *opened, size_t index);
uint64_t result_byte_count(const result *opened);

/* Reads one part to its end, checking its rows, their order and its checksum. */
bool result_verify_part(const result *opened, size_t index, failure *why);

/* Every row, in the order that `cat` prints, within about `memory` bytes and few open files.
 * Parts beyond that are merged through `spill_folder` or, if that is NULL, through $TMPDIR. */
struct part_merge_request result_all_parts(const result *opened, size_t memory,
                                           const char *spill_folder);
batch_source *result_read_batches(const result *opened, size_t memory, const char *spill_folder,
                                  failure *why);

#endif
