/* What the text of a pattern allows. The answer for a line is always PCRE2's on that line alone,
 * but most patterns let a search of a whole block rule out most lines first. */
#ifndef JOBS_GREP_PATTERN_H
#define JOBS_GREP_PATTERN_H

#include <millrace/types.h>

typedef struct grep_pattern {
    const char *text;
    bool ignore_case;
    bool whole_words;
    bool bytes; /* a character is a byte, not UTF-8 */
} grep_pattern;

/* All are false where in doubt, which costs only speed. */
typedef struct grep_traits {
    bool familiar;    /* it has only the common syntax, which grep_literals_find can read */
    bool folds;       /* some of it may ignore case */
    bool within_line; /* nothing in it matches an LF, or tells a line's ends from a block's */
    bool bytewise;    /* matched byte by byte, it finds at least what it finds in UTF-8 */
} grep_traits;

grep_traits grep_pattern_traits(const grep_pattern *pattern);

/* These return a new pattern to free, or NULL without memory. The first matches any of the lines
 * of `strings` literally, and the second matches `text` between characters that are not \w. */
char *grep_pattern_quote(const char *strings);
char *grep_pattern_as_word(const char *text);

/* Likewise: `text` as one more alternative of what an earlier call returned, or of NULL. */
char *grep_pattern_add(const char *group, const char *text);

/* Whether it calls itself or a group, which among alternatives could be another's. */
bool grep_pattern_recurses(const char *text);

static inline bool grep_is_one_of(char byte, const char *set)
{
    return byte != '\0' && strchr(set, byte) != NULL;
}

/* Whether the byte stands for itself after a backslash. */
bool grep_is_punctuation(char byte);

/* The size of a class such as [:alpha:] at `at`, or 0. */
size_t grep_named_class_size(const char *at);

#endif
