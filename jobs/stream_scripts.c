#include "stream_scripts.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <wordexp.h>

#define BLANKS " \t"
#define SEPARATORS "|&;()`\n" /* a new command follows each */
#define WORD_ENDS BLANKS SEPARATORS "<>"

#define SCRIPT_NAMES "*.@(py|pyz|sh|bash|awk|sed|pl|rb|[Rr]|jl|lua|js|php|tcl|jq|jar)"
#define INTERPRETERS "?(*/)@(python*|pypy*|?(ba|da|k|z)sh|perl|ruby|Rscript|julia|lua*|node|php)"
#define TAKE_SCRIPT_BY_F "?(*/)@(?([gmn])awk|sed|jq)"

static bool matches(const char *pattern, const char *word)
{
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static bool is_file(const char *path, int permissions)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, permissions) == 0;
}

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

static const char *end_of_word(const char *at)
{
    for (char quote = '\0'; *at != '\0' && (quote != '\0' || strchr(WORD_ENDS, *at) == NULL);
         at++) {
        if (*at == '\\' && quote != '\'' && at[1] != '\0') {
            at++;
        } else if (*at == quote) {
            quote = '\0';
        } else if (quote == '\0' && (*at == '\'' || *at == '"')) {
            quote = *at;
        }
    }
    return at;
}

/* Takes out quotes, and fills in ~ and plain variables. Anything fancier gives "". */
static void expand(const char *start, const char *end, char word[PATH_MAX])
{
    bool is_plain = snprintf(word, PATH_MAX, "%.*s", (int)(end - start), start) < PATH_MAX &&
                    strpbrk(word, "(`*?[") == NULL && !matches("*${*=*", word);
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

static context consider(mr_job *job, const char *word, context here)
{
    if (here.is_written) {
        here.is_written = false;
        return here;
    }
    char found[PATH_MAX];
    if (here.is_program && strchr(word, '/') == NULL && find_on_path(word, found)) {
        if (has_shebang(found)) {
            mr_job_depend_on(job, found);
        }
    } else if (is_file(word, R_OK) && (here.is_program || here.is_script ||
                                       matches(SCRIPT_NAMES, word) || has_shebang(word))) {
        mr_job_depend_on(job, word);
    }
    return (context){
        .is_program = here.is_program && matches("@(*=*|env|exec|nice|time)", word),
        .is_script = matches(INTERPRETERS, word) || (here.is_script && word[0] == '-') ||
                     (here.f_names_script && strcmp(word, "-f") == 0),
        .f_names_script = here.f_names_script || matches(TAKE_SCRIPT_BY_F, word),
    };
}

void stream_scripts_declare(mr_job *job, const char *command)
{
    context here = {.is_program = true};
    for (const char *at = command; *at != '\0';) {
        const char *end = end_of_word(at);
        if (end > at) {
            char word[PATH_MAX];
            expand(at, end, word);
            here = consider(job, word, here);
        } else if (strchr(SEPARATORS, *end++) != NULL) {
            here = (context){.is_program = true};
        } else {
            here.is_written |= *at == '>';
        }
        at = end;
    }
}

bool stream_scripts_needs_folder(const char *command)
{
    char name[NAME_MAX + 1];
    char found[PATH_MAX];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(command, WORD_ENDS), command);
    return strchr(name, '/') == NULL && is_file(name, X_OK) && !find_on_path(name, found);
}
