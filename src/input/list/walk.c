/* From arguments to a sorted list of files: folders, globs, lists and filters. */
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/file_alias.h"
#include "base/quantity.h"
#include "input/file_format.h"
#include "input/filter.h"
#include "input/list/list.h"

typedef enum omission {
    OMITTED_HIDDEN,
    OMITTED_MARKER,
    OMITTED_LINK,
    OMITTED_OWN,
    OMITTED_ARCHIVE,
    OMISSION_COUNT
} omission;

/* A file that the current argument has given. */
typedef struct found_file {
    dev_t device;
    ino_t inode;
    bool by_link;
    size_t index; /* in the list */
} found_file;

typedef struct walk {
    const input_selection *selection;
    const input_format *format;
    note_sink notes;
    input_list *list;
    uint32_t table;  /* of the current argument */
    buffer found;    /* of found_file */
    uint64_t memory; /* of the list so far */
    bool is_refused; /* for a cause that --skip-bad-files does not excuse */
    struct {
        size_t count;
        buffer examples;
    } omitted[OMISSION_COUNT];
} walk;

/* The folders that lead to a path, to notice a link back to one of them. */
typedef struct ancestor {
    const struct stat *status;
    bool by_link;
    const struct ancestor *parent;
} ancestor;

static void omit(walk *state, omission reason, const char *path)
{
    enum {
        MOST_EXAMPLES = 3
    };
    size_t earlier = state->omitted[reason].count++;
    if (earlier <= MOST_EXAMPLES) {
        buffer_printf(&state->omitted[reason].examples, "%s%s", earlier > 0 ? ", " : "",
                      earlier < MOST_EXAMPLES ? path : "...");
    }
}

static bool report_omissions(const walk *state, failure *why)
{
    static const char *const reasons[] = {
        [OMITTED_HIDDEN] = "hidden",
        [OMITTED_MARKER] = "Hadoop's or Spark's markers and unfinished work",
        [OMITTED_LINK] = "links to files that are read under another name",
        [OMITTED_ARCHIVE] = "archives that --include does not match; name them to look inside",
        [OMITTED_OWN] = "written by this job",
    };
    for (size_t i = 0; i < OMISSION_COUNT; i++) {
        if (!buffer_check(&state->omitted[i].examples, why)) {
            return false;
        }
        if (state->omitted[i].count > 0) {
            note(state->notes, NOTE_WARNING, reasons[i], "left out of the input (%zu, %s): %s",
                 state->omitted[i].count, reasons[i],
                 buffer_bytes(&state->omitted[i].examples).data);
        }
    }
    return true;
}

static bool is_wanted(const input_format *format, const char *path)
{
    return (filter_includes_all(format) || filter_matches(format->include, path)) &&
           !filter_matches(format->exclude, path);
}

/* --include chooses among the members of an archive that is named. One that is only found in a
 * folder often lies beside its extracted files, which would count twice. */
static bool is_wanted_archive(walk *state, const char *path, bool is_found)
{
    if (!codec_names_archive(path) || filter_matches(state->format->exclude, path) ||
        state->format->datasets != NULL || state->format->only_rows) {
        return false;
    }
    if (is_found) {
        omit(state, OMITTED_ARCHIVE, path);
    }
    return !is_found;
}

/* The master checks the list's share of --memory once it is whole. This stops one that could not
 * even be built. */
static bool check_memory(walk *state, const char *path, failure *why)
{
    uint64_t eighth = state->format->size_limit;
    state->memory += sizeof(input_file) + sizeof(found_file) + strlen(path);
    state->is_refused = eighth < GIB && state->memory > 8 * MIB + 3 * eighth;
    return !state->is_refused ||
           refuse(why, "the list of input files, now of %zu, does not fit: give more --memory",
                  state->list->count);
}

/* `format` is for a folder that is read as one file, and otherwise NULL. */
static bool add_file(walk *state, const char *path, const ancestor *self, const file_format *format,
                     failure *why)
{
    const struct stat *status = self->status;
    if (format == NULL && !S_ISREG(status->st_mode)) {
        return refuse(why,
                      "%s is %s, not a regular file: input may have to be read again, so save it "
                      "to a file first%s",
                      path,
                      S_ISFIFO(status->st_mode)   ? "a pipe (FIFO)"
                      : S_ISSOCK(status->st_mode) ? "a socket"
                                                  : "a device",
                      S_ISFIFO(status->st_mode)
                          ? ", or name it by itself in a job that runs alone or with --ranks"
                          : "");
    }
    found_file found = {status->st_dev, status->st_ino, self->by_link, state->list->count};
    buffer_append(&state->found, &found, sizeof found);
    input_file file = {
        .path = path, .table = state->table, .is_folder = format != NULL, .format = format};
    return buffer_check(&state->found, why) && check_memory(state, path, why) &&
           input_list_add(state->list, &file, why);
}

static int compare_found(const void *first, const void *second)
{
    const found_file *a = first;
    const found_file *b = second;
    if (a->device != b->device) {
        return a->device < b->device ? -1 : 1;
    }
    if (a->inode != b->inode) {
        return a->inode < b->inode ? -1 : 1;
    }
    if (a->by_link != b->by_link) {
        return a->by_link ? 1 : -1;
    }
    return (a->index > b->index) - (a->index < b->index);
}

/* One folder or glob gives each file once, under its own name if that is among them. Hard links
 * stay apart, since tools that save space make them of different files with equal contents. */
static void drop_repeats(walk *state)
{
    found_file *found = (found_file *)state->found.data;
    size_t count = state->found.size / sizeof *found;
    input_list *list = state->list;
    buffer_clear(&state->found);
    if (count < 2) {
        return;
    }
    size_t kept = found[0].index;
    qsort(found, count, sizeof *found, compare_found);
    for (size_t i = 1; i < count; i++) {
        if (found[i].by_link && found[i].inode == found[i - 1].inode &&
            found[i].device == found[i - 1].device) {
            input_file *file = &list->files[found[i].index];
            omit(state, OMITTED_LINK, file->path);
            free((char *)file->path);
            file->path = NULL;
        }
    }
    for (size_t i = kept; i < list->count; i++) {
        if (list->files[i].path != NULL) {
            list->files[kept++] = list->files[i];
        }
    }
    list->count = kept;
}

static bool add_path(walk *state, const char *path, const ancestor *parent, bool is_named,
                     failure *why);

static bool add_entry(walk *state, const char *folder, const char *name, const string_list *names,
                      const ancestor *parent, failure *why)
{
    char *path = path_within(folder, name, why);
    bool ok = path != NULL;
    bool is_hidden = name[0] == '.';
    if (ok && !is_hidden && !filter_is_marker(name, names)) {
        ok = add_path(state, path, parent, false, why);
    } else if (ok && !filter_matches(state->format->exclude, path) &&
               strstr(name, ".millrace-") == NULL) { /* a run's staging folder is nobody's input */
        omit(state, is_hidden ? OMITTED_HIDDEN : OMITTED_MARKER, path);
    }
    free(path);
    return ok;
}

static bool add_folder(walk *state, const char *path, const ancestor *self, failure *why)
{
    for (const ancestor *above = self->parent; above != NULL; above = above->parent) {
        if (above->status->st_dev == self->status->st_dev &&
            above->status->st_ino == self->status->st_ino) {
            return refuse(why, "%s is a symbolic link loop: it leads to a folder that holds it",
                          path);
        }
    }
    if (faccessat(AT_FDCWD, path, R_OK | X_OK, AT_EACCESS) != 0) {
        return input_file_fail_errno(path, why);
    }
    string_list names = {0};
    bool ok = folder_list(path, &names, why);
    string_list_sort(&names);
    for (size_t i = 0; ok && i < names.count; i++) {
        ok = add_entry(state, path, names.items[i], &names, self, why);
    }
    string_list_free(&names);
    return ok;
}

static bool add_path(walk *state, const char *path, const ancestor *parent, bool is_named,
                     failure *why)
{
    struct stat status;
    bool exists = lstat(file_location(path), &status) == 0;
    bool is_link = exists && S_ISLNK(status.st_mode);
    if (!exists || (is_link && stat(path, &status) != 0)) {
        int cause = errno;
        bool wanted = is_wanted(state->format, path);
        errno = cause;
        return !wanted || input_file_fail_errno(path, why) ||
               format_skip_file(state->format, path, state->notes, why);
    }
    const file_format *format =
        S_ISDIR(status.st_mode) ? file_format_find(state->format, path, NULL) : NULL;
    bool is_folder = S_ISDIR(status.st_mode) && format == NULL;
    if (is_folder
            ? parent != NULL && filter_matches(state->format->exclude, path)
            : !is_wanted(state->format, path) && !is_wanted_archive(state, path, parent != NULL)) {
        return true;
    }
    const own_file_test *own = state->selection->own;
    if (own != NULL && own->test(own->context, path, &status, is_named, why)) {
        omit(state, OMITTED_OWN, path);
        return true;
    }
    if (failure_is_set(why)) {
        state->is_refused = true;
        return false;
    }
    ancestor self = {&status, is_link || (parent != NULL && parent->by_link), parent};
    return (is_folder ? add_folder(state, path, &self, why)
                      : add_file(state, path, &self, format, why)) ||
           (!state->is_refused && format_skip_file(state->format, path, state->notes, why));
}

/* A marker is read if it is asked for, but not when a glob brings it along with the parts. */
static bool add_named(walk *state, const char *path, const string_list *listed, bool is_named,
                      failure *why)
{
    if (listed != NULL && filter_is_marker(path, listed) && filter_is_beside_output(path, listed)) {
        omit(state, OMITTED_MARKER, path);
        return true;
    }
    return add_path(state, path, NULL, is_named, why);
}

/* Sets `found` unless nothing matches. */
static bool add_matches(walk *state, const char *pattern, bool *found, failure *why)
{
    glob_t matches = {0};
    int outcome = glob(pattern, GLOB_BRACE, NULL, &matches);
    bool ok = outcome == 0 || outcome == GLOB_NOMATCH || fail(why, "cannot expand %s", pattern);
    *found = outcome == 0;
    const string_list listed = {.items = matches.gl_pathv, .count = matches.gl_pathc};
    for (size_t i = 0; ok && i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        if (!string_ends_with(path, "/.") && !string_ends_with(path, "/..") &&
            strcmp(path, ".") != 0 && strcmp(path, "..") != 0) {
            ok = add_named(state, path, &listed, false, why);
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
    if (found || state->selection->node_local) {
        return found || string_list_add(&state->list->missing, argument, why);
    }
    if (strcmp(argument, "-") == 0 || strncmp(argument, "/dev/fd/", strlen("/dev/fd/")) == 0) {
        return refuse(why,
                      "cannot read %s: standard input and pipes do not reach ranks that mpirun or "
                      "srun has started; start the job with --ranks instead",
                      argument);
    }
    errno = ENOENT;
    return is_pattern ? refuse(why, "no file matches %s", argument)
                      : input_file_fail_errno(argument, why);
}

static bool add_argument(walk *state, const char *argument, const string_list *listed, failure *why)
{
    struct stat status;
    bool ok = lstat(file_location(argument), &status) != 0 && (errno == ENOENT || errno == ENOTDIR)
                  ? add_absent(state, argument, why)
                  : add_named(state, argument, listed, true, why);
    drop_repeats(state);
    return ok;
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
        if (size > 0 && !add_argument(state, name, NULL, why) &&
            (state->is_refused || !format_skip_file(state->format, name, state->notes, why))) {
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
    return input_file_compare(a, b);
}

static bool add_all(walk *state, failure *why)
{
    const input_selection *selection = state->selection;
    const table_input *tables = state->format->tables;
    for (size_t i = 0; selection->arguments != NULL && i < selection->arguments->count; i++) {
        state->table = tables != NULL && tables->is_one_per_input ? (uint32_t)i : 0;
        if (!add_argument(state, selection->arguments->items[i], selection->arguments, why)) {
            return false;
        }
    }
    if ((selection->files_from != NULL && !add_files_from(state, selection->files_from, why)) ||
        !report_omissions(state, why)) {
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
    };
    bool ok = state.list != NULL &&
              input_list_set_table_count(state.list,
                                         format->tables != NULL ? format->tables->count : 0, why) &&
              add_all(&state, why) && input_list_probe(state.list, format, notes, why);
    buffer_free(&state.found);
    for (size_t i = 0; i < OMISSION_COUNT; i++) {
        buffer_free(&state.omitted[i].examples);
    }
    if (!ok) {
        input_list_free(state.list);
        return NULL;
    }
    return state.list;
}
