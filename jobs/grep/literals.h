/* The plain text that a pattern cannot match without: "ness" in \w+ness, or "cat" or "dog" in
 * (cat|dog)s?. Searching for that is many times faster than searching for the pattern. */
#ifndef JOBS_GREP_LITERALS_H
#define JOBS_GREP_LITERALS_H

#include "grep/pattern.h"

enum {
    GREP_MOST_LITERALS = 12
};

/* Every match holds one of these. Each is a piece of the pattern's text, escapes included, to be
 * matched as bytes; without regard to the case of ASCII letters if the pattern `folds`. */
typedef struct grep_literals {
    mr_bytes items[GREP_MOST_LITERALS];
    size_t count;
} grep_literals;

/* For a pattern that compiles. Finds none where they would be too short or too many to help. */
grep_literals grep_literals_find(const grep_pattern *pattern, grep_traits traits);

#endif
