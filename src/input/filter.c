#include "input/filter.h"

#include <fnmatch.h>

#include "base/array.h"
#include "input/codec/codec.h"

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

bool filter_is_beside_output(const char *path, const string_list *listed)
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

bool filter_is_marker(const char *path, const string_list *listed)
{
    const char *name = basename(path);
    return (strchr(name, '_') != NULL || string_ends_with(name, ".crc")) &&
           (matches(certain, COUNT_OF(certain), name) ||
            (matches(likely, COUNT_OF(likely), name) && filter_is_beside_output(path, listed)));
}

bool filter_matches(const string_list *patterns, const char *path)
{
    for (size_t i = 0; patterns != NULL && i < patterns->count; i++) {
        bool has_slash = strchr(patterns->items[i], '/') != NULL;
        for (const char *tail = path; tail != NULL;) {
            const char *slash = strchr(tail, '/');
            if ((has_slash || slash == NULL) && fnmatch(patterns->items[i], tail, 0) == 0) {
                return true;
            }
            tail = slash != NULL ? slash + 1 : NULL;
        }
    }
    return false;
}

static bool is_hidden(const char *name)
{
    return (name[0] == '.' && strcmp(name, ".") != 0 && strcmp(name, "..") != 0) ||
           filter_is_marker(name, &(string_list){0});
}

filter_result filter_member(const input_format *format, char *path, size_t archive_size)
{
    bool included = filter_includes_all(format);
    bool excluded = false;
    bool hidden = false;
    for (size_t end = archive_size;; end += 1 + strcspn(path + end + 1, "/")) {
        char cut = path[end];
        path[end] = '\0';
        excluded |= end > archive_size && filter_matches(format->exclude, path);
        hidden |= end > archive_size && is_hidden(strrchr(path, '/') + 1);
        included |= (end == archive_size || cut == '\0' || codec_names_archive(path)) &&
                    filter_matches(format->include, path);
        path[end] = cut;
        if (cut == '\0') {
            break;
        }
    }
    if (excluded || !(included || codec_names_archive(path))) {
        return FILTER_UNWANTED;
    }
    return hidden ? FILTER_HIDDEN : FILTER_READ;
}
