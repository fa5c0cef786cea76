#include "grep/pattern.h"

#include <stdio.h>
#include <stdlib.h>

bool grep_is_punctuation(char byte)
{
    return grep_is_one_of(byte, " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~");
}

size_t grep_named_class_size(const char *at)
{
    if (strncmp(at, "[:", 2) != 0) {
        return 0;
    }
    size_t size = 2 + strspn(at + 2, "^abcdefghijklmnopqrstuvwxyz");
    return strncmp(at + size, ":]", 2) == 0 ? size + 2 : 0;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Each of these reads one piece of syntax, and returns false unless it knows what that does. */

static bool read_escape(const char *at, grep_traits *traits)
{
    if (grep_is_one_of(at[1], "bt") && at[2] == '-') {
        traits->within_line = false; /* in a class, a range that may hold LF */
    }
    traits->within_line &= !grep_is_one_of(at[1], "sDW");
    traits->bytewise &= !grep_is_one_of(at[1], "SDW");
    return grep_is_punctuation(at[1]) || grep_is_one_of(at[1], "bBdDsStwW");
}

static bool read_group(const char *at)
{
    static const char *const KNOWN[] = {
        "(?:", "(?|", "(?=", "(?!", "(?<=", "(?<!", "(?>", "(?i)", "(?i:"};
    for (size_t i = 0; i < sizeof KNOWN / sizeof *KNOWN; i++) {
        if (starts_with(at, KNOWN[i])) {
            return true;
        }
    }
    return !grep_is_one_of(at[1], "?*");
}

static bool read_class(const char *at, grep_traits *traits)
{
    if (at[1] == '^' || at[1] == ':') {
        traits->within_line = false;
        traits->bytewise = false;
    }
    return !grep_is_one_of(at[1], ":.=") || grep_named_class_size(at) > 0;
}

static bool read_piece(const char *at, grep_traits *traits)
{
    switch (*at) {
    case '\\':
        return read_escape(at, traits);
    case '(':
        return read_group(at);
    case '[':
        return read_class(at, traits);
    case '.':
        traits->bytewise = false;
        return true;
    default:
        return (uint8_t)*at >= ' ' || (*at == '\t' && at[1] != '-');
    }
}

/* It reads the inside of a class as if it were outside, which can only add doubts. */
grep_traits grep_pattern_traits(const grep_pattern *pattern)
{
    bool folds = pattern->ignore_case || strstr(pattern->text, "(?i") != NULL;
    /* A class, and a look behind, count in characters. */
    bool counts = strchr(pattern->text, '[') != NULL || strstr(pattern->text, "(?<") != NULL;
    /* Folding reaches beyond ASCII even from k and s. */
    grep_traits traits = {
        .familiar = true, .folds = folds, .within_line = true, .bytewise = !folds};
    for (const char *at = pattern->text; *at != '\0'; at += *at == '\\' ? 2 : 1) {
        if (!read_piece(at, &traits)) {
            return (grep_traits){0};
        }
        if ((uint8_t)*at >= 0x80) {
            traits.bytewise &= !counts && !grep_is_one_of(at[1], "?*+{");
        }
    }
    return traits;
}

char *grep_pattern_quote(const char *strings)
{
    char *text = malloc(2 * strlen(strings) + 1);
    if (text == NULL) {
        return NULL;
    }
    char *out = text;
    for (const char *at = strings; *at != '\0'; at++) {
        if (grep_is_punctuation(*at)) {
            *out++ = '\\';
        }
        *out++ = (char)(*at == '\n' ? '|' : *at);
    }
    *out = '\0';
    return text;
}

/* In (?| each alternative numbers its groups from 1, so that \1 keeps its meaning. */
char *grep_pattern_add(const char *group, const char *text)
{
    const char *start = group != NULL ? group : "(?)";
    char *longer = NULL;
    return asprintf(&longer, "%.*s|(?:%s%s))", (int)strlen(start) - 1, start, text,
                    strstr(text, "\\Q") != NULL ? "\\E" : "") < 0
               ? NULL
               : longer;
}

bool grep_pattern_recurses(const char *text)
{
    for (const char *at = text; *at != '\0'; at += at[0] == '\\' && at[1] != '\0' ? 2 : 1) {
        if ((starts_with(at, "(?") && grep_is_one_of(at[2], "R0123456789")) ||
            (starts_with(at, "\\g") && grep_is_one_of(at[2], "<'"))) {
            return true;
        }
    }
    return false;
}

char *grep_pattern_as_word(const char *text)
{
    /* (*UCP) counts only at the very start, and \E closes a \Q that was left open. */
    const char *first = starts_with(text, "(*UCP)") ? "(*UCP)" : "";
    char *word = NULL;
    return asprintf(&word, "%s(?<!\\w)(?:%s\\E)(?!\\w)", first, text + strlen(first)) < 0 ? NULL
                                                                                          : word;
}
