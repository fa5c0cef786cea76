/* The description of a result: a folder's manifest.json, or the attribute "manifest" of a file. */
#ifndef RESULT_MANIFEST_H
#define RESULT_MANIFEST_H

#include "result/part.h"

#define MANIFEST_NAME "manifest.json"
/* A folder like Hadoop's has these two instead, so that all its visible files can be joined. */
#define HIDDEN_MANIFEST_NAME ".manifest.json"
#define SUCCESS_NAME "_SUCCESS"

enum {
    /* For pairs in HDF5, text or JSON Lines, so that every release can read them. */
    PAIR_FORMAT_VERSION = 1,
    RESULT_FORMAT_VERSION = 2
};

/* Starts zeroed. A single file is its own one part. */
typedef struct manifest {
    json_t *json;
    result_schema schema;
    mr_field *fields; /* of a table; their names point into `json` */
    storage stored;
    provenance origin; /* points into `json` */
    uint64_t rows;
    part_summary *parts;
    size_t part_count;
} manifest;

/* A manifest without parts as yet, or NULL without memory. `origin` may be NULL. */
json_t *manifest_start(const result_schema *schema, storage stored, const provenance *origin);

/* `name` is NULL for a file that describes itself. */
bool manifest_add_part(json_t *json, const char *name, const part_summary *summary, failure *why);

/* Whether this start of a file is that of a manifest, even a damaged or newer one. */
bool manifest_recognise(mr_bytes start);

/* Refuses a newer format. `path` is for messages. Free the manifest after a failure too. */
bool manifest_parse(mr_bytes text, const char *path, manifest *parsed, failure *why);
bool manifest_check_version(int64_t version, const char *path, failure *why);
void manifest_free(manifest *parsed);

#endif
