/* Listing, making and removing folders. */
#include "base/file.h"

#include <dirent.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool folder_list(const char *path, string_list *names, failure *why)
{
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return fail_errno(why, "cannot list %s", path);
    }
    bool ok = true;
    while (ok) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (entry == NULL) {
            ok = errno == 0 || fail_errno(why, "cannot list %s", path);
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            ok = string_list_add(names, entry->d_name, why);
        }
    }
    closedir(folder);
    return ok;
}

static bool make_folder(const char *path, mode_t mode, failure *why)
{
    if (mkdir(path, mode) == 0) {
        return true;
    }
    int cause = errno;
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        return true;
    }
    errno = cause;
    return fail_errno(why, "cannot make the folder %s", path);
}

bool folder_make(const char *path, failure *why)
{
    return make_folder(path, 0777, why);
}

bool folder_make_private(const char *path, failure *why)
{
    return make_folder(path, 0700, why);
}

bool folder_make_parents(const char *path, string_list *made, failure *why)
{
    char *parent = path_parent(path, why);
    bool ok = parent != NULL;
    if (ok && strcmp(parent, path) != 0 && access(parent, F_OK) != 0 && errno == ENOENT) {
        ok = folder_make_parents(parent, made, why) && folder_make(parent, why) &&
             string_list_add(made, parent, why) && file_sync_parent(parent, why);
    }
    free(parent);
    return ok;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

bool file_remove_tree(const char *path, failure *why)
{
    enum {
        OPEN_FOLDERS = 16,
        MOST_PASSES = 20
    };
    /* Ranks that have yet to hear of a job's end may still add files. */
    for (int pass = 1; nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) != 0; pass++) {
        if (errno == ENOENT && access(path, F_OK) != 0) {
            break;
        }
        if ((errno != ENOTEMPTY && errno != ENOENT) || pass == MOST_PASSES) {
            return fail_errno(why, "cannot remove %s", path);
        }
    }
    return true;
}
