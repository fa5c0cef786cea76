#include "result/publish.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "result/manifest.h"
#include "result/reader.h"

char *publish_resolve(const output_spec *output, failure *why)
{
    char *target = realpath(output->path, NULL);
    if (target != NULL) {
        return target;
    }
    if (errno != ENOENT) {
        refuse_errno(why, "cannot write %s", output->path);
        return NULL;
    }
    char *name = string_copy(output->path, why);
    char *parent = path_parent(output->path, why);
    char *real_parent = parent != NULL ? realpath(parent, NULL) : NULL;
    if (real_parent == NULL) {
        refuse_errno(why, "cannot write %s, for want of its folder", output->path);
    } else if (name != NULL) {
        target = path_within(real_parent, basename(name), why);
    }
    free(real_parent);
    free(parent);
    free(name);
    return target;
}

static bool is_result_file(const char *folder, const char *name, failure *why)
{
    if (strcmp(name, MANIFEST_NAME) != 0 && !part_name_matches(name)) {
        return false;
    }
    char *path = string_format(why, "%s/%s", folder, name);
    struct stat status;
    bool plain = path != NULL && lstat(path, &status) == 0 && !S_ISDIR(status.st_mode);
    free(path);
    return plain;
}

static bool check_only_result(const char *shown, const char *folder, failure *why)
{
    string_list names = {0};
    bool ok = folder_list(folder, &names, why);
    string_list_sort(&names);
    for (size_t i = 0; ok && i < names.count; i++) {
        ok = is_result_file(folder, names.items[i], why) ||
             refuse(why, "will not replace %s: it holds %s, which is no part of a result", shown,
                    names.items[i]);
    }
    ok = ok && (names.count == 0 || result_recognise(folder) ||
                refuse(why, "will not replace %s: it has no manifest of a Millrace result", shown));
    string_list_free(&names);
    return ok;
}

static bool refuse_existing(const output_spec *output, failure *why)
{
    return refuse(why, "%s already exists: choose another name, or add --overwrite", output->path);
}

bool publish_check(const output_spec *output, const char *target, failure *why)
{
    struct stat status;
    if (lstat(target, &status) != 0) {
        return errno == ENOENT || refuse_errno(why, "cannot write %s", output->path);
    }
    bool wants_folder = output->kind == OUTPUT_FOLDER;
    if (wants_folder ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode)) {
        return refuse(why, "%s already exists, and is not a %s as the result would be",
                      output->path, wants_folder ? "folder" : "regular file");
    }
    if (!output->overwrite) {
        return refuse_existing(output, why);
    }
    return !wants_folder || check_only_result(output->path, target, why);
}

typedef enum rename_kind {
    WITHOUT_REPLACING,
    EXCHANGING
} rename_kind;

static int rename_specially(const char *from, const char *to, rename_kind kind)
{
#ifdef RENAME_EXCHANGE
    return renameat2(AT_FDCWD, from, AT_FDCWD, to,
                     kind == EXCHANGING ? RENAME_EXCHANGE : RENAME_NOREPLACE);
#else
    (void)from, (void)to, (void)kind;
    errno = ENOSYS;
    return -1;
#endif
}

static bool is_unsupported(int error)
{
    return error == EINVAL || error == ENOSYS || error == EOPNOTSUPP || error == EPERM;
}

/* A link never replaces a file, and a plain rename never replaces a folder that holds anything. */
static int rename_new(const char *staged, const char *target, bool is_folder)
{
    int outcome = rename_specially(staged, target, WITHOUT_REPLACING);
    if (outcome != 0 && is_unsupported(errno) && !is_folder) {
        outcome = link(staged, target);
    }
    return outcome != 0 && is_unsupported(errno) ? rename(staged, target) : outcome;
}

static bool replace_folder(const char *staged, const char *target, const char *aside, failure *why)
{
    if (rename_specially(staged, target, EXCHANGING) == 0) {
        return true;
    }
    if (!is_unsupported(errno) || rename(target, aside) != 0) {
        return fail_errno(why, "cannot replace %s", target);
    }
    if (rename(staged, target) == 0) {
        return true;
    }
    fail_errno(why, "cannot replace %s", target);
    publish_recover(target, aside, why);
    return false;
}

bool publish(const output_spec *output, const char *staged, const char *target, const char *aside,
             failure *why)
{
    bool is_folder = output->kind == OUTPUT_FOLDER;
    bool ok = publish_check(output, target, why);
    if (ok && output->overwrite && !is_folder) {
        ok = rename(staged, target) == 0 || fail_errno(why, "cannot replace %s", output->path);
    } else if (ok && output->overwrite && access(target, F_OK) == 0) {
        ok = replace_folder(staged, target, aside, why);
    } else if (ok && rename_new(staged, target, is_folder) != 0) {
        ok = errno == EEXIST || errno == ENOTEMPTY
                 ? refuse_existing(output, why)
                 : fail_errno(why, "cannot write %s", output->path);
    }
    return ok && file_sync_parent(target, why);
}

bool publish_recover(const char *target, const char *aside, failure *why)
{
    if (access(aside, F_OK) != 0 || access(target, F_OK) == 0) {
        return true;
    }
    return (rename(aside, target) == 0 ||
            fail_errno(why, "cannot move the earlier result %s back to %s", aside, target)) &&
           file_sync_parent(target, why);
}
