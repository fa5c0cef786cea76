/* Blanks and digits, as the C locale has them. */
#ifndef JOBS_SORT_SCAN_H
#define JOBS_SORT_SCAN_H

#include <stdbool.h>

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* A record can hold an LF under --delimiter; it is then a blank, as under GNU's -z. */
static inline bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\n';
}

static inline const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && is_blank(*at)) {
        at++;
    }
    return at;
}

static inline const char *skip_digits(const char *at, const char *end)
{
    while (at < end && is_digit(*at)) {
        at++;
    }
    return at;
}

#endif
