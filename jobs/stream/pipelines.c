#include "stream/pipelines.h"

#include <stdio.h>
#include <stdlib.h>

#include "command/subreaper.h"
#include "stream/shell.h"

/* Its arguments: a writer's status, one beside 0 that is no failure, and the writer's offset. */
#define CHECK_FUNCTION                                                                             \
    "millrace_check() { case $1 in 0|$2) ;; *) /proc/$PPID/exe " SUBREAPER_CHECK_WRITER            \
    " $PPID $1 $3 || kill -9 $$;; esac; }; "

/* With status 1 these say "no match" or "they differ". */
#define ANSWER_WITH_1 "?(*/)@(?(z|bz|xz|lz|zstd)?([ef])grep|pcre?(2)grep|rg|ag|diff|cmp)"
#define BEFORE_PROGRAM "@(+([[:alnum:]_])=*|env|exec|command|nice|time)"

/* A command that a pipe follows. */
typedef struct writer {
    const char *start;
    const char *end;
    bool answers_with_1;
} writer;

typedef struct scanner {
    const char *at;
    writer *writers;
    size_t count;
    bool answers_with_1; /* of the latest program, whose status a compound command passes on */
    const char *document_line; /* where the here-documents of the latest line with any end it */
    const char *document_end;  /* and where they end */
} scanner;

/* Takes a word, or else an operator, and gives its first bytes. Returns its start. */
static const char *take_token(scanner *in, char *token, size_t capacity)
{
    const char *start = in->at;
    while (*start == ' ' || *start == '\t' || strncmp(start, "\\\n", 2) == 0) {
        start += *start == '\\' ? 2 : 1;
    }
    start = *start == '#' ? strchrnul(start, '\n') : start;
    const char *end = shell_skip_to(start, SHELL_WORD_ENDS);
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

static void scan_list(scanner *in);

/* Takes the rest of a compound command, if the token opens one. */
static bool scan_compound(scanner *in, const char *token)
{
    if (strcmp(token, "case") == 0) {
        if (!skip_through(in, "@([)]|esac)")) {
            scan_list(in);
        }
    } else if (strcmp(token, "[[") == 0) {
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

/* Finds the writers up to the token that closes this list of commands. */
static void scan_list(scanner *in)
{
    writer current = {0};
    size_t earlier = in->count; /* writers before this pipeline */
    bool takes_keyword = true;
    bool has_program = false;
    for (char token[256];;) {
        const char *start = take_token(in, token, sizeof token);
        if (*token == '\0' || *token == ')' ||
            (takes_keyword && word_matches("@(}|fi|done|esac)", token)) ||
            (word_matches(";[;&]", token) && skip_through(in, "@([)]|esac)"))) {
            return;
        }
        if (word_matches("@([|]|[|][|]|&|&&|;|;[;&]|\n)", token) ||
            (takes_keyword && word_matches("@(then|elif|else|do|!)", token))) {
            if (strcmp(token, "|") == 0 && current.start != NULL) {
                current.end = start;
                current.answers_with_1 = in->answers_with_1;
                in->writers[in->count++] = current;
            } else if (strcmp(token, "||") == 0 && is_next(*in, "@(true|:)")) {
                in->count = earlier;
            } else if (current.start != NULL) {
                earlier = in->count;
            }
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
            in->answers_with_1 = word_matches(ANSWER_WITH_1, token);
        }
    }
}

/* The inner subshell keeps `exec` and the writer's own traps from replacing the check. */
static void write_checked(FILE *out, const char *command, const writer *writers, size_t count)
{
    fputs(count > 0 ? CHECK_FUNCTION : "", out);
    for (const char *at = command; *at != '\0'; at++) {
        for (const writer *one = writers; one < writers + count; one++) {
            if (one->start == at) {
                fprintf(out, " ( trap 'millrace_check $? %d %td' EXIT; ( ", one->answers_with_1,
                        at - command);
            } else if (one->end == at) {
                fputs(" ) ) ", out);
            }
        }
        fputc(*at, out);
    }
}

char *stream_pipelines_add_checks(const char *command)
{
    scanner in = {.at = command, .writers = calloc(strlen(command) / 2 + 1, sizeof(writer))};
    char *text = NULL;
    size_t size = 0;
    FILE *out = in.writers != NULL ? open_memstream(&text, &size) : NULL;
    if (out != NULL) {
        while (*in.at != '\0') {
            scan_list(&in);
        }
        write_checked(out, command, in.writers, in.count);
        if ((ferror(out) | fclose(out)) != 0) {
            free(text);
            text = NULL;
        }
    }
    free(in.writers);
    return text;
}
