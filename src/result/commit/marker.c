#include "result/commit/marker.h"

#include <stdio.h>
#include <sys/stat.h>

#ifdef __linux__
#include <sys/xattr.h>
#else
#define setxattr(...) (-1)
#define getxattr(...) (-1)
#endif

#include "result/read/reader.h"

#define MARKER_NAME "user.millrace.result"

typedef struct marker {
    char text[64];
} marker;

static marker marker_of(const struct stat *status)
{
    marker mark;
    snprintf(mark.text, sizeof mark.text, "%jd %jd.%09ld", (intmax_t)status->st_size,
             (intmax_t)status->st_mtim.tv_sec, (long)status->st_mtim.tv_nsec);
    return mark;
}

void marker_set(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0) {
        marker mark = marker_of(&status);
        (void)setxattr(path, MARKER_NAME, mark.text, strlen(mark.text), 0);
    }
}

bool marker_is_set(const char *path)
{
    struct stat status;
    marker found = {""};
    return getxattr(path, MARKER_NAME, found.text, sizeof found.text - 1) > 0 &&
           stat(path, &status) == 0 && strcmp(found.text, marker_of(&status).text) == 0;
}

bool marker_is_result(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return false;
    }
    if (S_ISDIR(status.st_mode)) {
        return result_recognise(path);
    }
    if (getxattr(path, MARKER_NAME, NULL, 0) > 0) {
        return marker_is_set(path);
    }
    result *opened = result_open(path, &(failure){0});
    bool is_result = opened != NULL;
    result_close(opened);
    return is_result;
}
