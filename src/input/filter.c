#include "input/filter.h"

#include <fnmatch.h>

#include "input/codec/codec_table.h"
#include "input/markers.h"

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
           marker_recognise(name, &(string_list){0});
}

filter_result filter_member(const input_format *format, char *path, size_t archive_size)
{
    bool included = format->include == NULL || format->include->count == 0;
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
