#include "result/commit/publish.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/permissions.h"
#include "hdf5/file.h"
#include "result/commit/marker.h"
#include "result/manifest.h"
#include "result/read/reader.h"

bool publish_is_vacant(const char *target)
{
    string_list names = {0};
    bool vacant = folder_list(target, &names, &(failure){0});
    for (size_t i = 0; vacant && i < names.count; i++) {
        vacant = names.items[i][0] == '.' || strcmp(names.items[i], "lost+found") == 0;
    }
    string_list_free(&names);
    return vacant;
}

static bool is_manifest(const char *name)
{
    return strcmp(name, MANIFEST_NAME) == 0 || strcmp(name, HIDDEN_MANIFEST_NAME) == 0 ||
           strcmp(name, SUCCESS_NAME) == 0;
}

/* The files of a result go, and hidden files are carried over to the new one. */
static bool is_replaceable(const char *folder, const char *name, failure *why)
{
    if (name[0] != '.' && !is_manifest(name) && !part_name_matches(name)) {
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
        ok = is_replaceable(folder, names.items[i], why) ||
             refuse(why, "will not replace %s: it holds %s, which is no part of a result", shown,
                    names.items[i]);
    }
    ok = ok && (result_recognise(folder) ||
                refuse(why, "will not replace %s: it has no manifest of a Millrace result", shown));
    string_list_free(&names);
    return ok;
}

static bool check_movable(const char *shown, const char *folder, const struct stat *status,
                          failure *why)
{
    char *parent = path_parent(folder, why);
    struct stat above;
    bool ok =
        parent != NULL &&
        ((stat(parent, &above) == 0 && access(folder, W_OK) == 0) ||
         refuse_errno(why, "cannot replace %s", shown)) &&
        (above.st_dev == status->st_dev ||
         refuse(why, "cannot replace %s, which is a mount point: name a folder in it", shown));
    free(parent);
    return ok;
}

/* Any text may be an earlier result, but HDF5 says whether it is one. */
static bool check_file(const output_spec *output, const char *target, const struct stat *status,
                       failure *why)
{
    bool is_hdf5 = output->format == FORMAT_HDF5 || h5_has_signature(target, &(failure){0});
    return !is_hdf5 || status->st_size == 0 || marker_is_result(target) ||
           (h5_prepare(why) && /* or lack of memory was the reason */
            refuse(why, "will not replace %s: it is not a Millrace result, or is a damaged one",
                   output->path));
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
    if (wants_folder && publish_is_vacant(target)) {
        return true;
    }
    if (!output->overwrite) {
        return refuse_existing(output, why);
    }
    return wants_folder ? check_only_result(output->path, target, why) &&
                              check_movable(output->path, target, &status, why)
                        : check_file(output, target, &status, why);
}

static bool replaces_folder(const output_spec *output, const char *target)
{
    return output->kind == OUTPUT_FOLDER && output->overwrite && result_recognise(target);
}

bool publish_make_template(const output_spec *output, const char *template, const char *target,
                           failure *why)
{
    if (!file_replace(template, mr_string(""), false, why)) {
        return false;
    }
    if (!replaces_folder(output, target)) {
        return true;
    }
    char *part = path_within(target, part_name_of(0, part_storage(output, PART_FINAL)).text, why);
    char *described = path_within(target, MANIFEST_NAME, why);
    bool ok = part != NULL && described != NULL;
    if (ok) {
        permissions_copy(access(part, F_OK) == 0 ? part : described, template);
    }
    free(part);
    free(described);
    return ok;
}

typedef bool entry_fn(const char *from, const char *to, const void *context, failure *why);

/* Calls `visit` with the path of each chosen entry of `from`, and its path in `to`. */
static bool visit_entries(const char *from, const char *to, bool (*is_chosen)(const char *name),
                          entry_fn *visit, const void *context, failure *why)
{
    string_list names = {0};
    bool ok = folder_list(from, &names, why);
    string_list_sort(&names);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (is_chosen(names.items[i])) {
            char *source = path_within(from, names.items[i], why);
            char *destination = path_within(to, names.items[i], why);
            ok = source != NULL && destination != NULL && visit(source, destination, context, why);
            free(source);
            free(destination);
        }
    }
    string_list_free(&names);
    return ok;
}

static bool is_hidden(const char *name)
{
    return name[0] == '.' && !is_manifest(name) &&
           strncmp(name, ".nfs", strlen(".nfs")) != 0; /* NFS's deleted files */
}

static bool carry_over(const char *from, const char *to, const void *context, failure *why)
{
    (void)context;
    buffer contents = {0};
    bool ok = link(from, to) == 0;
    if (!ok && file_load(from, &contents, why) &&
        file_replace_private(to, buffer_bytes(&contents), why)) {
        permissions_copy(from, to);
        ok = true;
    }
    buffer_free(&contents);
    return ok;
}

static bool inherit_permissions(const char *staged, const char *earlier, const void *template,
                                failure *why)
{
    (void)why;
    permissions_copy(access(earlier, F_OK) == 0 ? earlier : template, staged);
    return true;
}

bool publish_prepare(const output_spec *output, const char *staged, const char *template,
                     const char *target, failure *why)
{
    if (output->kind != OUTPUT_FOLDER) {
        return inherit_permissions(staged, target, template, why);
    }
    bool ok = visit_entries(staged, target, is_manifest, inherit_permissions, template, why);
    if (ok && replaces_folder(output, target)) {
        ok = publish_make_template(output, template, target, why) &&
             visit_entries(staged, target, part_name_matches, inherit_permissions, template, why) &&
             publish_check(output, target, why) &&
             visit_entries(target, staged, is_hidden, carry_over, NULL, why) &&
             file_sync(staged, why);
        permissions_copy(target, staged);
    }
    return ok;
}

typedef enum rename_kind {
    WITHOUT_REPLACING,
    EXCHANGING
} rename_kind;

static int rename_with_flag(const char *from, const char *to, rename_kind kind)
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
    int outcome = rename_with_flag(staged, target, WITHOUT_REPLACING);
    if (outcome != 0 && is_unsupported(errno) && !is_folder) {
        outcome = link(staged, target);
    }
    return outcome != 0 && is_unsupported(errno) ? rename(staged, target) : outcome;
}

static bool replace_folder(const char *staged, const char *target, const char *aside, failure *why)
{
    if (rename_with_flag(staged, target, EXCHANGING) == 0) {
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

static bool move_in(const char *from, const char *to, const void *context, failure *why)
{
    const output_spec *output = context;
    return rename_new(from, to, false) == 0 ||
           (errno == EEXIST ? refuse_existing(output, why)
                            : fail_errno(why, "cannot write %s", output->path));
}

static bool remove_part(const char *path, const char *unused, const void *context, failure *why)
{
    (void)unused, (void)context;
    return unlink(path) == 0 || fail_errno(why, "cannot remove %s", path);
}

/* False where another run's part has the name, so that this run's never got there. */
static bool is_unblocked(const char *staged, const char *target, const void *context, failure *why)
{
    (void)context, (void)why;
    return access(target, F_OK) != 0 || file_is_same(staged, target);
}

void publish_roll_back(const char *staged, const char *target)
{
    failure ignored = {0};
    if (result_recognise(staged) && !result_recognise(target) &&
        visit_entries(staged, target, part_name_matches, is_unblocked, NULL, &ignored)) {
        visit_entries(target, staged, part_name_matches, remove_part, NULL, &ignored);
    }
}

static bool is_hidden_manifest(const char *name)
{
    return strcmp(name, HIDDEN_MANIFEST_NAME) == 0;
}

/* The manifest makes the folder a result, so it comes last. */
static bool fill_folder(const output_spec *output, const char *staged, const char *target,
                        failure *why)
{
    /* A hidden manifest stays behind when the user removes the visible files. */
    bool ok = visit_entries(target, staged, is_hidden_manifest, remove_part, NULL, why) &&
              visit_entries(staged, target, part_name_matches, move_in, output, why) &&
              file_sync(target, why) &&
              visit_entries(staged, target, is_manifest, move_in, output, why);
    if (!ok) {
        publish_roll_back(staged, target);
    }
    return ok && file_sync(target, why);
}

bool publish(const output_spec *output, const char *staged, const char *target, const char *aside,
             failure *why)
{
    bool is_folder = output->kind == OUTPUT_FOLDER;
    if (is_folder && publish_is_vacant(target)) {
        return fill_folder(output, staged, target, why);
    }
    bool ok = path_is_within(staged, target)
                  ? refuse(why, "%s is no longer empty, so it was not written", output->path)
                  : publish_check(output, target, why);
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
