#include "input/markers.h"

#include <fnmatch.h>

#include "base/array.h"

static const char *const certain[] = {
    "_SUCCESS",          "_SUCCESS.crc",
    "_temporary",        "_started_[0-9]*",
    "_committed_[0-9]*", "_committed_vacuum[0-9]*",
    "_spark_metadata",   "_impala_insert_staging",
    "_common_metadata",  "*._COPYING_",
    "*_$folder$",
};
static const char *const likely[] = {"_logs", "_metadata", "_FAILURE", "_tmp.*", "part-*.crc"};
static const char *const output[] = {"part-*[0-9]*", "[0-9]*[0-9]_[0-9]", "_SUCCESS"};

static bool matches(const char *const *patterns, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(patterns[i], name, 0) == 0) {
            return true;
        }
    }
    return false;
}

bool marker_is_beside_output(const char *path, const string_list *listed)
{
    size_t folder_size = (size_t)(basename(path) - path);
    for (size_t i = 0; i < listed->count; i++) {
        const char *other = listed->items[i];
        if (strncmp(other, path, folder_size) == 0 && strcmp(other, path) != 0 &&
            matches(output, COUNT_OF(output), other + folder_size)) {
            return true;
        }
    }
    return false;
}

bool marker_recognise(const char *path, const string_list *listed)
{
    const char *name = basename(path);
    return (strchr(name, '_') != NULL || string_ends_with(name, ".crc")) &&
           (matches(certain, COUNT_OF(certain), name) ||
            (matches(likely, COUNT_OF(likely), name) && marker_is_beside_output(path, listed)));
}
