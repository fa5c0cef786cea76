#include "stream/pipelines.h"

#include <stdio.h>
#include <stdlib.h>

#include "command/subreaper.h"
#include "stream/shell.h"

/* Its arguments: a writer's status, the writer's number, and two beside 0 that are no failure. */
#define CHECK_FUNCTION                                                                             \
    "millrace_check() { case $1 in 0|$3|$4) ;; *) /proc/$PPID/exe " SUBREAPER_CHECK_WRITER         \
    " $PPID $1 $2 || kill -9 $$;; esac; }; "

/* With status 1 these say "no match", "they differ", "false" or "zero". */
#define ANSWER_WITH_1                                                                              \
    "?(*/)@(?(z|bz|xz|lz|zstd)?([ef])grep|pcre?(2)grep|rg|ag|diff|cmp|test|[[]|expr|which)"
/* These say "no such program" with 1 or 127, by the shell. -v follows `command`. */
#define ANSWER_WITH_127 "@(-v|type|hash)"
#define BEFORE_PROGRAM "@(+([[:alnum:]_])=*|env|exec|command|nice|time)"

/* A command that a pipe follows, or all that a substitution runs. */
typedef struct writer {
    const char *start;
    const char *end;
    int answer; /* a status that is no failure; 127 stands for 1 too */
    bool is_substitution;
} writer;

typedef struct scanner {
    const char *at;
    const char *stop; /* the closing backquote, or NULL */
    writer *writers;
    size_t count;
    int answer; /* of the latest program, whose status a compound command passes on */
    const char *document_line; /* where the here-documents of the latest line with any end it */
    const char *document_end;  /* and where they end */
} scanner;

static const char *scan_list(scanner *in);

/* Returns where the substitution ends whose commands begin at `start`. */
static const char *scan_substitution(scanner *in, const char *start)
{
    scanner inner = {.at = start, .writers = in->writers, .count = in->count};
    const char *end = NULL;
    if (start[-1] == '(') {
        end = scan_list(&inner);
    } else {
        end = inner.stop = shell_skip_to(start, "`");
        /* A backslash within backquotes is read twice, so only the whole is checked. */
        if (memchr(start, '\\', (size_t)(end - start)) == NULL) {
            scan_list(&inner);
        }
    }
    in->count = inner.count;
    /* $(<FILE) is no command. */
    if (*end != '\0' && strchr("<)`#", start[strspn(start, " \t\n")]) == NULL) {
        in->writers[in->count++] = (writer){start, end, inner.answer, true};
    }
    return end;
}

static void scan_word(scanner *in, const char *at, const char *end)
{
    for (bool in_quotes = false; at < end; at += *at != '\0') {
        if (*at == '\\') {
            at++;
        } else if (*at == '"') {
            in_quotes = !in_quotes;
        } else if (*at == '\'' && !in_quotes) {
            at = strchrnul(at + 1, '\'');
        } else if (*at == '`' || (*at == '$' && at[1] == '(' && at[2] != '(')) {
            at = scan_substitution(in, at + (*at == '`' ? 1 : 2));
        }
    }
}

/* Takes a word, or else an operator, and gives its first bytes. Returns its start. */
static const char *take_token(scanner *in, char *token, size_t capacity)
{
    const char *start = in->at;
    while (*start == ' ' || *start == '\t' || strncmp(start, "\\\n", 2) == 0) {
        start += *start == '\\' ? 2 : 1;
    }
    start = *start == '#' ? strchrnul(start, '\n') : start;
    if (in->stop != NULL && start >= in->stop) {
        *token = '\0';
        return in->at = in->stop;
    }
    const char *end =
        shell_skip_to(start, in->stop != NULL ? SHELL_WORD_ENDS "`" : SHELL_WORD_ENDS);
    scan_word(in, start, end);
    if (end == start && *start != '\0') {
        char next[4];
        snprintf(next, sizeof next, "%.3s", start);
        end += 1 + word_matches("@([|][|]|&&|;[;&]|<<|[<>]&|>[|]|&>)*", next) +
               word_matches("<<[-<]", next);
    }
    snprintf(token, capacity, "%.*s", (int)(end - start), start);
    in->at = start == in->document_line ? in->document_end : end;
    return start;
}

/* Notes the lines that the here-document takes, whose marker comes next. */
static void scan_here_document(scanner *in, bool strips_tabs)
{
    char marker[256];
    take_token(in, marker, sizeof marker);
    size_t size = 0;
    for (const char *at = marker; *at != '\0'; at++) {
        marker[size] = *at;
        size += strchr("'\"\\", *at) == NULL;
    }
    scanner ahead = *in;
    const char *line_end = in->at;
    for (char token[2] = " "; *token != '\0' && *token != '\n';) {
        line_end = take_token(&ahead, token, sizeof token);
    }
    const char *at = ahead.at > line_end + 1 ? ahead.at : line_end;
    while (*at != '\0') {
        const char *line = at + 1 + (strips_tabs ? strspn(at + 1, "\t") : 0);
        at = strchrnul(line, '\n');
        if ((size_t)(at - line) == size && memcmp(line, marker, size) == 0) {
            break;
        }
    }
    in->document_line = *line_end != '\0' ? line_end : NULL;
    in->document_end = at;
}

/* Takes tokens through the first that matches. Returns whether that is "esac". */
static bool skip_through(scanner *in, const char *pattern)
{
    char token[8];
    do {
        take_token(in, token, sizeof token);
    } while (*token != '\0' && !word_matches(pattern, token));
    return strcmp(token, "esac") == 0;
}

static bool is_next(scanner in, const char *pattern)
{
    char token[8];
    take_token(&in, token, sizeof token);
    return word_matches(pattern, token);
}

/* Takes the rest of a compound command, if the token opens one. */
static bool scan_compound(scanner *in, const char *token)
{
    if (strcmp(token, "case") == 0) {
        if (!skip_through(in, "@([)]|esac)")) {
            scan_list(in);
        }
    } else if (strcmp(token, "[[") == 0) {
        in->answer = 1;
        skip_through(in, "]]");
    } else if (word_matches("@([({]|if|while|until|for)", token)) {
        if (strcmp(token, "for") == 0) {
            char name[8];
            take_token(in, name, sizeof name);
            if (is_next(*in, "in")) {
                skip_through(in, "[;\n]");
            }
        }
        scan_list(in);
    } else {
        return false;
    }
    return true;
}

/* After NAME=$(...) alone: whether the script itself looks at the status, which is then its own to
 * judge. `token` ended the assignment. */
static bool tests_status(scanner in, const char *token)
{
    if (word_matches("@([|][|]|&&)", token) || is_next(in, "@(then|do)")) {
        return true;
    }
    return memmem(in.at, (size_t)(shell_skip_to(in.at, ";\n") - in.at), "$?", 2) != NULL;
}

/* Finds the writers up to the token that closes this list of commands, and returns that. */
static const char *scan_list(scanner *in)
{
    writer current = {0};
    size_t earlier = in->count; /* writers before this pipeline */
    bool takes_keyword = true;
    bool has_program = false;
    bool may_be_skipped = false; /* the command follows && */
    for (char token[256];;) {
        const char *start = take_token(in, token, sizeof token);
        if (*token == '\0' || *token == ')' ||
            (takes_keyword && word_matches("@(}|fi|done|esac)", token)) ||
            (word_matches(";[;&]", token) && skip_through(in, "@([)]|esac)"))) {
            return start;
        }
        if (word_matches("@([|]|[|][|]|&|&&|;|;[;&]|\n)", token) ||
            (takes_keyword && word_matches("@(then|elif|else|do|!)", token))) {
            if (strcmp(token, "|") == 0 && current.start != NULL) {
                current.end = start;
                current.answer = in->answer;
                in->writers[in->count++] = current;
            } else if (strcmp(token, "||") == 0 && is_next(*in, "@(true|:)")) {
                in->count = earlier;
            } else if (current.start != NULL) {
                in->count -= !has_program && in->count > earlier &&
                             in->writers[in->count - 1].is_substitution && tests_status(*in, token);
                earlier = in->count;
            }
            may_be_skipped = strcmp(token, "&&") == 0;
            current = (writer){0};
            takes_keyword = true;
            has_program = false;
            continue;
        }
        current.start = current.start != NULL ? current.start : start;
        takes_keyword = (takes_keyword || *token == '(') && scan_compound(in, token);
        has_program |= takes_keyword;
        if (word_matches("<<?(-)", token)) {
            scan_here_document(in, token[2] == '-');
        } else if (word_matches("[<>]*", token) && !is_next(*in, "[(]")) {
            take_token(in, token, sizeof token);
        } else if (!has_program && !word_matches(BEFORE_PROGRAM, token)) {
            has_program = true;
            int answer =
                word_matches(ANSWER_WITH_127, token) ? 127 : word_matches(ANSWER_WITH_1, token);
            in->answer = may_be_skipped && in->answer > answer ? in->answer : answer;
        }
    }
}

/* The inner subshell keeps `exec` and the writer's own traps from replacing the check. A writer
 * that holds others was found after them. */
static void write_checked(FILE *out, const char *command, const writer *writers, size_t count)
{
    fputs(count > 0 ? CHECK_FUNCTION : "", out);
    for (const char *at = command; *at != '\0'; at++) {
        for (size_t i = count; i-- > 0;) {
            if (writers[i].start == at) {
                fprintf(out, " ( trap 'millrace_check $? %zu %d %d' EXIT; ( ", i,
                        writers[i].answer > 0, writers[i].answer);
            } else if (writers[i].end == at) {
                fputs(" ) ) ", out);
            }
        }
        fputc(*at, out);
    }
}

/* The caller frees `writers`, which is NULL without memory. */
static scanner scan_command(const char *command)
{
    scanner in = {.at = command, .writers = calloc(strlen(command) / 2 + 1, sizeof(writer))};
    while (in.writers != NULL && *in.at != '\0') {
        scan_list(&in);
    }
    return in;
}

char *stream_pipelines_add_checks(const char *command)
{
    scanner in = scan_command(command);
    char *text = NULL;
    size_t size = 0;
    FILE *out = in.writers != NULL ? open_memstream(&text, &size) : NULL;
    if (out != NULL) {
        write_checked(out, command, in.writers, in.count);
        if ((ferror(out) | fclose(out)) != 0) {
            free(text);
            text = NULL;
        }
    }
    free(in.writers);
    return text;
}

mr_bytes stream_pipelines_find(const char *command, int number, bool *is_substitution)
{
    scanner in = scan_command(command);
    writer found =
        (size_t)number < in.count ? in.writers[number] : (writer){command, command, 0, 0};
    free(in.writers);
    while (found.end > found.start && found.end[-1] == ' ') {
        found.end--;
    }
    *is_substitution = found.is_substitution;
    return mr_bytes_of(found.start, (size_t)(found.end - found.start));
}
