#include "stream/scripts.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wordexp.h>

#include "stream/dependencies.h"
#include "stream/shell.h"

#define INTERPRETERS "?(*/)@(python*|pypy*|?(ba|da|k|z)sh|perl|ruby|Rscript|julia|lua*|node|php)"
#define TAKE_SCRIPT_BY_F "?(*/)@(?([gmn])awk|sed|jq)"

static bool has_shebang(const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        return false;
    }
    char start[2];
    bool found = fread(start, sizeof start, 1, file) == 1 && memcmp(start, "#!", 2) == 0;
    fclose(file);
    return found;
}

static bool find_on_path(const char *name, char found[PATH_MAX])
{
    const char *folders = getenv("PATH");
    while (folders != NULL && *folders != '\0') {
        int size = (int)strcspn(folders, ":");
        if (snprintf(found, PATH_MAX, "%.*s/%s", size, folders, name) < PATH_MAX &&
            is_file(found, X_OK)) {
            return true;
        }
        folders += size + (folders[size] == ':');
    }
    return false;
}

/* Takes out quotes, and fills in ~ and plain variables. Anything fancier gives "". */
static void expand(const char *start, const char *end, char word[PATH_MAX])
{
    bool is_plain = snprintf(word, PATH_MAX, "%.*s", (int)(end - start), start) < PATH_MAX &&
                    strpbrk(word, "(`*?[") == NULL && !word_matches("*${*=*", word);
    wordexp_t words;
    bool expanded = is_plain && wordexp(word, &words, WRDE_NOCMD) == 0;
    snprintf(word, PATH_MAX, "%s", expanded && words.we_wordc == 1 ? words.we_wordv[0] : "");
    if (expanded) {
        wordfree(&words);
    }
}

/* What the words so far say of the next one. */
typedef struct context {
    bool is_program;
    bool is_script;
    bool is_written;
    bool f_names_script;
} context;

static context classify_word(stream_dependencies *all, const char *word, context here)
{
    if (here.is_written) {
        here.is_written = false;
        return here;
    }
    char found[PATH_MAX];
    if (here.is_program && strchr(word, '/') == NULL && find_on_path(word, found)) {
        if (has_shebang(found)) {
            stream_dependencies_add(all, found);
        }
    } else if (is_file(word, R_OK) &&
               (here.is_program || here.is_script || word_matches(STREAM_SCRIPT_NAMES, word) ||
                has_shebang(word))) {
        stream_dependencies_add(all, word);
    }
    return (context){
        .is_program = here.is_program && word_matches("@(*=*|env|exec|nice|time)", word),
        .is_script = word_matches(INTERPRETERS, word) || (here.is_script && word[0] == '-') ||
                     (here.is_program && word_matches(STREAM_SOURCES, word)) ||
                     (here.f_names_script && strcmp(word, "-f") == 0),
        .f_names_script = here.f_names_script || word_matches(TAKE_SCRIPT_BY_F, word),
    };
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Python writes its caches beside the modules that a job imports. */
static void declare_folder(mr_job *job, const char *path)
{
    FTS *tree =
        fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
    if (tree == NULL) {
        mr_job_fail(job, "cannot list %s: %s", path, strerror(errno));
        return;
    }
    for (const FTSENT *entry; (entry = fts_read(tree)) != NULL;) {
        if (entry->fts_info == FTS_F && !word_matches("*.pyc", entry->fts_name)) {
            mr_job_depend_on(job, entry->fts_path);
        }
    }
    fts_close(tree);
}

void stream_scripts_declare_shipped(mr_job *job, const char *path)
{
    stream_dependencies all = {.job = job};
    if (!is_file(path, F_OK)) {
        declare_folder(job, path);
    } else if (word_matches(STREAM_SCRIPT_NAMES, path) || has_shebang(path)) {
        stream_dependencies_add(&all, path);
    } else {
        mr_job_depend_on(job, path);
    }
    stream_dependencies_declare(&all, "");
}

void stream_scripts_declare(mr_job *job, const char *command)
{
    stream_dependencies all = {.job = job};
    context here = {.is_program = true};
    for (const char *at = command; *at != '\0';) {
        /* The commands within a substitution count too. */
        at += strncmp(at, "$(", 2) == 0;
        const char *end = shell_skip_to(at, SHELL_WORD_ENDS "`");
        const char *inner = memmem(at, (size_t)(end - at), "$(", 2);
        end = inner != NULL && inner > at && inner[-1] == '=' ? inner : end;
        if (end > at) {
            char word[PATH_MAX];
            expand(at, end, word);
            here = classify_word(&all, word, here);
        } else if (strchr(SHELL_SEPARATORS "`", *end++) != NULL) {
            here = (context){.is_program = true};
        } else {
            here.is_written |= *at == '>';
        }
        at = end;
    }
    stream_dependencies_declare(&all, command);
}

bool stream_scripts_needs_folder(const char *command)
{
    char name[NAME_MAX + 1];
    char found[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(command, SHELL_WORD_ENDS), command);
    return strchr(name, '/') == NULL && is_file(name, X_OK) && !find_on_path(name, found);
}
