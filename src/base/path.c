/* Joining, splitting and resolving paths. */
#include "base/file.h"

#include <libgen.h>
#include <stdlib.h>

char *path_parent(const char *path, failure *why)
{
    char *copy = string_copy(path, why);
    char *parent = copy != NULL ? string_copy(dirname(copy), why) : NULL;
    free(copy);
    return parent;
}

char *path_within(const char *folder, const char *name, failure *why)
{
    return string_format(why, "%s%s%s", folder, string_ends_with(folder, "/") ? "" : "/", name);
}

char *path_resolve(const char *path, failure *why)
{
    char *resolved = realpath(path, NULL);
    if (resolved != NULL) {
        return resolved;
    }
    if (errno != ENOENT || strcmp(path, ".") == 0) {
        refuse_errno(why, "cannot use %s", path);
        return NULL;
    }
    char *copy = string_copy(path, why);
    char *parent = copy != NULL ? path_parent(path, why) : NULL;
    char *base = parent != NULL ? path_resolve(parent, why) : NULL;
    if (base != NULL) {
        const char *name = basename(copy);
        resolved = strcmp(name, "..") == 0  ? path_parent(base, why)
                   : strcmp(name, ".") == 0 ? string_copy(base, why)
                                            : path_within(base, name, why);
    }
    free(base);
    free(parent);
    free(copy);
    /* After "missing/..", the rest may exist again. */
    char *real = resolved != NULL ? realpath(resolved, NULL) : NULL;
    if (real == NULL) {
        return resolved;
    }
    free(resolved);
    return real;
}

bool path_is_within(const char *path, const char *folder)
{
    size_t size = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, size) == 0 && (path[size] == '\0' || path[size] == '/');
}
