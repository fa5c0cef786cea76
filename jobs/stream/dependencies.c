/* No language is parsed. A word counts if it is the name of a variable that is set, or of a script
 * or module that exists, which errs on the side of refusing a checkpoint. */
#include "stream/dependencies.h"

#include <errno.h>
#include <fts.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command/environment.h"
#include "stream/shell.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define PATH_ENDS SHELL_WORD_ENDS "\r'\"`,=[]{}"

static bool is_known(const stream_dependencies *all, const char *path)
{
    struct stat wanted;
    struct stat known;
    for (size_t i = 0; i < all->count && stat(path, &wanted) == 0; i++) {
        if (stat(all->paths[i], &known) == 0 && known.st_dev == wanted.st_dev &&
            known.st_ino == wanted.st_ino) {
            return true;
        }
    }
    return false;
}

void stream_dependencies_add(stream_dependencies *all, const char *script)
{
    if (!is_file(script, R_OK) || is_known(all, script)) {
        return;
    }
    char **paths = reallocarray(all->paths, all->count + 1, sizeof *paths);
    all->paths = paths != NULL ? paths : all->paths;
    if (paths == NULL || (paths[all->count] = strdup(script)) == NULL) {
        mr_job_fail(all->job, "out of memory");
        return;
    }
    all->count++;
}

static bool join(char path[PATH_MAX], const char *folder, const char *name, const char *ending)
{
    bool is_here = strcmp(folder, ".") == 0;
    return snprintf(path, PATH_MAX, "%s%s%s%s", is_here ? "" : folder, is_here ? "" : "/", name,
                    ending) < PATH_MAX;
}

static void add_package(stream_dependencies *all, char *path)
{
    FTS *tree = fts_open((char *[]){path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    if (tree == NULL) {
        mr_job_fail(all->job, "cannot list %s: %s", path, strerror(errno));
        return;
    }
    for (const FTSENT *entry; (entry = fts_read(tree)) != NULL;) {
        if (entry->fts_level > 0 && word_matches("*.@(py|so)", entry->fts_name)) {
            stream_dependencies_add(all, entry->fts_path);
        }
    }
    fts_close(tree);
}

static void add_module_in(stream_dependencies *all, const char *folder, const char *name)
{
    char path[PATH_MAX];
    if (join(path, folder, name, ".py")) {
        stream_dependencies_add(all, path);
    }
    if (join(path, folder, name, "/") && access(path, X_OK) == 0) {
        path[strlen(path) - 1] = '\0';
        add_package(all, path);
    }
}

/* Installed packages are left out: they are large, and not edited between two launches. */
static void add_module(stream_dependencies *all, const char *folder, const char *name)
{
    add_module_in(all, folder, name);
    add_module_in(all, ".", name);
    for (const char *at = getenv("PYTHONPATH"); at != NULL && *at != '\0'; at += *at == ':') {
        char entry[PATH_MAX];
        snprintf(entry, sizeof entry, "%.*s", (int)strcspn(at, ":"), at);
        at = strchrnul(at, ':');
        if (*entry != '\0' && strstr(entry, "-packages") == NULL) {
            add_module_in(all, entry, name);
        }
    }
}

static void scan_names(stream_dependencies *all, const char *folder, const char *line)
{
    bool imports = strstr(line, "import") != NULL;
    for (const char *at = line; (at = strpbrk(at, NAME_BYTES)) != NULL;) {
        char name[NAME_MAX + 1];
        size_t size = strspn(at, NAME_BYTES);
        snprintf(name, sizeof name, "%.*s", (int)size, at);
        if (getenv(name) != NULL && !command_environment_varies_by_launch(name)) {
            mr_job_depend_on_variable(all->job, name);
        }
        if (imports || (at - line >= 4 && strncmp(at - 4, " -m ", 4) == 0)) {
            add_module(all, folder, name);
        }
        at += size;
    }
}

/* A script finds another from the working folder or from its own, as in "$(dirname $0)/x.py". */
static void scan_paths(stream_dependencies *all, const char *folder, const char *line)
{
    bool is_sourced = false;
    for (const char *at = line; *(at += strspn(at, PATH_ENDS)) != '\0';) {
        char word[PATH_MAX];
        char path[PATH_MAX];
        size_t size = strcspn(at, PATH_ENDS);
        snprintf(word, sizeof word, "%.*s", (int)size, at);
        bool is_script = is_sourced || word_matches(STREAM_SCRIPT_NAMES, word);
        is_sourced = at == line + strspn(line, " \t") && word_matches(STREAM_SOURCES, word) &&
                     at[size + strspn(at + size, " ")] != '=';
        at += size;
        if (is_script) {
            stream_dependencies_add(all, word);
            if (join(path, folder, *word == '$' ? strchrnul(word, '/') : word, "")) {
                stream_dependencies_add(all, path);
            }
        }
    }
}

static void scan_script(stream_dependencies *all, const char *path)
{
    char copy[PATH_MAX];
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISLNK(status.st_mode) || realpath(path, copy) == NULL) {
        snprintf(copy, sizeof copy, "%s", path);
    }
    const char *folder = dirname(copy);
    FILE *file = fopen(path, "rbe");
    char *line = NULL;
    size_t capacity = 0;
    ssize_t size = 0;
    /* A NUL byte marks a compiled program. */
    while (file != NULL && (size = getline(&line, &capacity, file)) > 0 &&
           strlen(line) == (size_t)size) {
        scan_names(all, folder, line);
        scan_paths(all, folder, line);
    }
    if (file == NULL || (size < 0 && !feof(file))) {
        mr_job_fail(all->job, "cannot read %s: %s", path, strerror(errno));
    }
    free(line);
    if (file != NULL) {
        fclose(file);
    }
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void stream_dependencies_declare(stream_dependencies *all, const char *command)
{
    scan_names(all, ".", command);
    scan_paths(all, ".", command);
    for (size_t i = 0; i < all->count; i++) {
        scan_script(all, all->paths[i]);
    }
    if (all->count > 0) {
        qsort(all->paths, all->count, sizeof *all->paths, compare_paths);
    }
    for (size_t i = 0; i < all->count; i++) {
        mr_job_depend_on(all->job, all->paths[i]);
        free(all->paths[i]);
    }
    free(all->paths);
}
