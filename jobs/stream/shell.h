/* Shell syntax and file tests, as far as stream looks into a command. */
#ifndef JOBS_STREAM_SHELL_H
#define JOBS_STREAM_SHELL_H

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHELL_BLANKS " \t"
#define SHELL_SEPARATORS "|&;()\n" /* a new command follows each */
#define SHELL_WORD_ENDS SHELL_BLANKS SHELL_SEPARATORS "<>"

static inline bool word_matches(const char *pattern, const char *word)
{
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static inline bool is_file(const char *path, int permissions)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, permissions) == 0;
}

/* The first of `ends` that is not quoted, escaped or within a substitution; or the text's end. */
static inline const char *shell_skip_to(const char *at, const char *ends)
{
    bool in_quotes = *ends == '"';
    bool in_backquotes = *ends == '`';
    for (; *at != '\0' && strchr(ends, *at) == NULL; at += *at != '\0') {
        if (*at == '\\') {
            at++;
        } else if (in_backquotes) {
            continue;
        } else if (*at == '$' && (at[1] == '(' || at[1] == '{')) {
            at = shell_skip_to(at + 2, at[1] == '(' ? ")" : "}");
        } else if (*at == '`' || *at == '"') {
            at = shell_skip_to(at + 1, *at == '`' ? "`" : "\"");
        } else if (*at == '\'' && !in_quotes) {
            at = strchrnul(at + 1, '\'');
        } else if (*at == '(' && *ends == ')') {
            at = shell_skip_to(at + 1, ")");
        }
    }
    return at;
}

#endif
