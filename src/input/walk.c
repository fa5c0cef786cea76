/* From arguments to a sorted list of files: folders, globs, lists and filters. */
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "input/format.h"
#include "input/list.h"
#include "input/probe.h"
#include "input/rows.h"

typedef struct walk {
    const input_selection *selection;
    const input_format *format;
    note_sink notes;
    input_list *list;
    struct stat *own; /* those of the job's own paths that exist */
    size_t own_count;
} walk;

/* The folders that lead to a path, to notice a link back to one of them. */
typedef struct ancestor {
    const struct stat *status;
    const struct ancestor *parent;
} ancestor;

static size_t count_of(const string_list *list)
{
    return list != NULL ? list->count : 0;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_own(const walk *state, const struct stat *status)
{
    for (size_t i = 0; i < state->own_count; i++) {
        if (same_file(&state->own[i], status)) {
            return true;
        }
    }
    return false;
}

/* A pattern may match the whole path or any tail of it that follows a slash; a pattern without a
 * slash, only the last name. */
static bool matches_any(const string_list *patterns, const char *path)
{
    for (size_t i = 0; i < count_of(patterns); i++) {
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

static bool is_wanted(const walk *state, const char *path)
{
    const input_selection *selection = state->selection;
    return (count_of(selection->include) == 0 || matches_any(selection->include, path)) &&
           !matches_any(selection->exclude, path);
}

static bool add_file(walk *state, const char *path, const struct stat *status, failure *why)
{
    if (!S_ISREG(status->st_mode)) {
        return refuse(why,
                      "%s is %s, not a regular file: input may have to be read again, so save it "
                      "to a file first",
                      path,
                      S_ISFIFO(status->st_mode)   ? "a pipe (FIFO)"
                      : S_ISSOCK(status->st_mode) ? "a socket"
                                                  : "a device");
    }
    return input_list_add(state->list, &(input_file){.path = path}, why);
}

static bool add_path(walk *state, const char *path, const ancestor *parent, failure *why);

static bool add_folder(walk *state, const char *path, const ancestor *self, failure *why)
{
    for (const ancestor *above = self->parent; above != NULL; above = above->parent) {
        if (same_file(above->status, self->status)) {
            return refuse(why, "%s is a symbolic link loop: it leads to a folder that holds it",
                          path);
        }
    }
    if (faccessat(AT_FDCWD, path, R_OK | X_OK, AT_EACCESS) != 0) {
        return input_file_blame(path, why);
    }
    string_list names = {0};
    bool ok = folder_list(path, &names, why);
    string_list_sort(&names);
    for (size_t i = 0; ok && i < names.count; i++) {
        if (names.items[i][0] != '.') {
            char *child = path_within(path, names.items[i], why);
            ok = child != NULL && add_path(state, child, self, why);
            free(child);
        }
    }
    string_list_free(&names);
    return ok;
}

static bool add_path(walk *state, const char *path, const ancestor *parent, failure *why)
{
    struct stat status;
    bool ok = true;
    if (stat(path, &status) != 0) {
        int cause = errno;
        bool wanted = is_wanted(state, path);
        errno = cause;
        ok = !wanted || input_file_blame(path, why);
    } else if (is_own(state, &status)) {
        return true;
    } else if (S_ISDIR(status.st_mode) && rows_recognise(state->format, path)) {
        ok = !is_wanted(state, path) ||
             input_list_add(state->list, &(input_file){.path = path, .kind = FILE_RESULT}, why);
    } else if (S_ISDIR(status.st_mode)) {
        ok = (parent != NULL && matches_any(state->selection->exclude, path)) ||
             add_folder(state, path, &(ancestor){&status, parent}, why);
    } else if (is_wanted(state, path)) {
        ok = add_file(state, path, &status, why);
    }
    return ok || format_skip_file(state->format, path, state->notes, why);
}

/* Sets `found` unless nothing matches. */
static bool add_matches(walk *state, const char *pattern, bool *found, failure *why)
{
    int flags = 0;
#ifdef GLOB_BRACE
    flags |= GLOB_BRACE;
#endif
    glob_t matches = {0};
    int outcome = glob(pattern, flags, NULL, &matches);
    bool ok = outcome == 0 || outcome == GLOB_NOMATCH || fail(why, "cannot expand %s", pattern);
    *found = outcome == 0;
    for (size_t i = 0; ok && i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        if (!string_ends_with(path, "/.") && !string_ends_with(path, "/..") &&
            strcmp(path, ".") != 0 && strcmp(path, "..") != 0) {
            ok = add_path(state, path, NULL, why);
        }
    }
    globfree(&matches);
    return ok;
}

static bool add_absent(walk *state, const char *argument, failure *why)
{
    bool is_pattern = strpbrk(argument, "*?[{") != NULL;
    bool found = false;
    if (is_pattern && !add_matches(state, argument, &found, why)) {
        return false;
    }
    if (found) {
        return true;
    }
    if (state->selection->node_local) {
        return string_list_add(&state->list->missing, argument, why);
    }
    if (strcmp(argument, "-") == 0) {
        return refuse(why, "cannot read standard input (-): save it to a file first");
    }
    errno = ENOENT;
    return is_pattern ? refuse(why, "no file matches %s", argument)
                      : input_file_blame(argument, why);
}

static bool add_argument(walk *state, const char *argument, failure *why)
{
    struct stat status;
    if (stat(argument, &status) == 0 && is_own(state, &status)) {
        /* Input is often staged in the very folder that serves as scratch. */
        return S_ISDIR(status.st_mode) && !rows_recognise(state->format, argument)
                   ? add_folder(state, argument, &(ancestor){&status, NULL}, why)
                   : refuse(why, "%s is an input, and also something that the job writes",
                            argument);
    }
    if (lstat(argument, &status) != 0 && (errno == ENOENT || errno == ENOTDIR)) {
        return add_absent(state, argument, why);
    }
    return add_path(state, argument, NULL, why);
}

/* Paths stand one a line, or end in NULs as from find -print0. */
static bool add_listed(walk *state, buffer *names, failure *why)
{
    bool by_nul = memchr(names->data, '\0', names->size - 1) != NULL;
    char *next = names->data;
    next += strncmp(next, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (const char *end = names->data + names->size; next < end;) {
        char *name = next;
        size_t size = strcspn(name, by_nul ? "" : "\r\n");
        name[size] = '\0';
        next += size + 1;
        if (size > 0 && !add_argument(state, name, why) &&
            !format_skip_file(state->format, name, state->notes, why)) {
            return fail_within(why, "--files-from %s", state->selection->files_from);
        }
    }
    return true;
}

static bool add_files_from(walk *state, const char *path, failure *why)
{
    buffer names = {0};
    bool ok = file_load(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &names, why);
    if (!ok) {
        why->status = MR_REFUSED;
    }
    buffer_append(&names, "", 1);
    ok = ok && buffer_check(&names, why) && add_listed(state, &names, why);
    buffer_free(&names);
    return ok;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const input_file *)a)->path, ((const input_file *)b)->path);
}

static bool add_all(walk *state, failure *why)
{
    const input_selection *selection = state->selection;
    for (size_t i = 0; i < count_of(selection->own_paths); i++) {
        state->own_count +=
            stat(selection->own_paths->items[i], &state->own[state->own_count]) == 0;
    }
    for (size_t i = 0; i < count_of(selection->arguments); i++) {
        if (!add_argument(state, selection->arguments->items[i], why)) {
            return false;
        }
    }
    if (selection->files_from != NULL && !add_files_from(state, selection->files_from, why)) {
        return false;
    }
    input_list *list = state->list;
    list->node_local = selection->node_local;
    string_list_sort(&list->missing);
    if (list->count > 0) {
        qsort(list->files, list->count, sizeof *list->files, compare_paths);
    } else if (!selection->node_local) {
        note(state->notes, NOTE_WARNING, "no input", "the input holds no file to read");
    }
    return true;
}

input_list *input_list_make(const input_selection *selection, const input_format *format,
                            note_sink notes, failure *why)
{
    walk state = {
        .selection = selection,
        .format = format,
        .notes = notes,
        .list = array_new(1, sizeof *state.list, why),
        .own = array_new(count_of(selection->own_paths), sizeof *state.own, why),
    };
    bool ok = state.list != NULL && state.own != NULL && add_all(&state, why) &&
              probe_files(state.list, format, notes, why);
    free(state.own);
    if (!ok) {
        input_list_free(state.list);
        return NULL;
    }
    return state.list;
}
