/* Numbers as text, for rows that come too fast for printf. */
#ifndef JOBS_DECIMAL_H
#define JOBS_DECIMAL_H

#include <stdint.h>

enum {
    DECIMAL_MOST = 20 /* digits */
};

/* Returns the end of what it wrote. */
static inline char *decimal_write(uint64_t number, char *out)
{
    char *end = out + 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10) {
        end++;
    }
    for (char *at = end; at > out; number /= 10) {
        *--at = (char)('0' + number % 10);
    }
    return end;
}

#endif
