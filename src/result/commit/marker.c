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

#define STAMP_NAME "user.millrace.result"

typedef struct stamp {
    char text[64];
} stamp;

static stamp stamp_of(const struct stat *status)
{
    stamp mark;
    snprintf(mark.text, sizeof mark.text, "%jd %jd.%09ld", (intmax_t)status->st_size,
             (intmax_t)status->st_mtim.tv_sec, (long)status->st_mtim.tv_nsec);
    return mark;
}

void stamp_text_result(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0) {
        stamp mark = stamp_of(&status);
        (void)setxattr(path, STAMP_NAME, mark.text, strlen(mark.text), 0);
    }
}

bool stamp_is_result(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return false;
    }
    if (S_ISDIR(status.st_mode)) {
        return result_recognise(path);
    }
    stamp found = {""};
    if (getxattr(path, STAMP_NAME, found.text, sizeof found.text - 1) > 0) {
        return strcmp(found.text, stamp_of(&status).text) == 0;
    }
    result *opened = result_open(path, &(failure){0});
    bool is_result = opened != NULL;
    result_close(opened);
    return is_result;
}
