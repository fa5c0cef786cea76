#include "input/table/result_input.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "input/codec/signature.h"
#include "input/input_file.h"
#include "result/manifest.h"

/* A folder like Hadoop's has none to see, and is read as the files that it shows. */
static bool shows_manifest(const char *folder)
{
    char *path = path_within(folder, MANIFEST_NAME, &(failure){0});
    bool shows = path == NULL || access(path, F_OK) == 0;
    free(path);
    return shows;
}

bool result_input_recognise(const char *path, const mr_bytes *head)
{
    return (head == NULL ? shows_manifest(path) : bytes_start_with(*head, mr_string(HDF5_MAGIC))) &&
           result_recognise(path);
}

/* The manifest holds the checksum of every part, which does not cover a table's names and types. */
result *result_input_open(const char *path, uint64_t *fingerprint, failure *why)
{
    result *opened = result_open(path, why);
    if (opened == NULL) {
        return NULL;
    }
    const json_t *described = result_get_manifest(opened);
    json_t *contents = json_pack("[O, O*]", json_object_get(described, "parts"),
                                 json_object_get(described, "columns"));
    char *text = json_dumps(contents, JSON_SORT_KEYS);
    json_decref(contents);
    if (text == NULL) {
        result_close(opened);
        failure_set_memory(why);
        return NULL;
    }
    *fingerprint = hash_bytes(mr_string(text), 0);
    free(text);
    return opened;
}

bool result_input_blame(failure *why)
{
    why->status = why->error_number != 0 ? input_file_error_status(why->error_number) : MR_REFUSED;
    return false;
}
