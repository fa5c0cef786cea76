#include "base/permissions.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool copy_acl(const char *model, const char *path)
{
    static const char name[] = "system.posix_acl_access";
    char acl[4096];
    ssize_t size = getxattr(model, name, acl, sizeof acl);
    if (size >= 0) {
        return setxattr(path, name, acl, (size_t)size, 0) == 0;
    }
    return errno != ERANGE &&
           (removexattr(path, name) == 0 || errno == ENODATA || errno == EOPNOTSUPP);
}

void permissions_copy(const char *model, const char *path)
{
    struct stat wanted;
    struct stat held;
    if (stat(model, &wanted) != 0 || stat(path, &held) != 0) {
        return;
    }
    mode_t mode = wanted.st_mode & (S_ISDIR(wanted.st_mode) ? 07777 : 0777);
    bool same_group = held.st_gid == wanted.st_gid || chown(path, (uid_t)-1, wanted.st_gid) == 0;
    if (!same_group || !copy_acl(model, path)) {
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3; /* no more than anyone has */
    }
    chmod(path, mode); /* some file systems have no modes */
}
